/* Everything is hidden unless marked, but the standard library's templates and the linker's own
   symbols ignore that. Hooks have no version, and so stand in for every version of glibc's. The two
   here had another layout before this one. */
GLIBC_2.3.2 {
  global: pthread_cond_wait; pthread_cond_timedwait;
  local: _Z*; _end; _edata; __bss_start;
};
