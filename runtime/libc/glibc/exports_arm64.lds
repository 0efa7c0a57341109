/* As exports.lds. But no hooked function has had another layout on arm64, so none has a version. */
{
  local: _Z*; _end; _edata; __bss_start; __bss_start__; _bss_end__; __bss_end__; __end__;
};
