/* Everything is hidden unless marked, but the standard library's templates and the linker's own
   symbols ignore that. */
{
  local: _Z*; _end; _edata; __bss_start;
};
