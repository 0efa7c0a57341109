/* Everything is hidden unless marked, but the standard library's templates and the linker's own
   symbols ignore that. The rest are hooks on functions that musl lacks: a program that asks for one
   must find none, or that of a library such as libucontext. */
{
  local:
    _Z*; _end; _edata; __bss_start; _init; _fini;
    __*_chk; __sigaction; __xpg_sigpause; ssignal; *sysv_signal; sigblock; sigsetmask;
    setcontext; swapcontext; dlmopen; getaddrinfo_a; execveat; pidfd_spawn*;
    close_range; closefrom; posix_spawn_file_actions_addclosefrom_np;
    pthread_attr_setsigmask_np; pthread_sigqueue; *_clockwait; epoll_pwait2; *64v2;
};
