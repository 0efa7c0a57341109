// profrt-execute OPTION COMMAND...: executes the command. It stands in for the tool where `record`
// needs a program that the library can be preloaded into (see outside_tree.h), and so it is linked
// with the system's C library, which the bundled tool is not.
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __GLIBC__
// The default version of this function is from glibc 2.34. The first one differs only in leaving
// the program's constructors to its caller, and there are none here.
typedef int Main(int, char**);
int FirstStartMain(Main* main, int argc, char** argv, void* init, void* fini, void* exit,
                   void* top);
__asm__(".symver FirstStartMain, __libc_start_main@" FIRST_GLIBC_VERSION);

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): crt1.o calls it.
int __wrap___libc_start_main(Main* main, int argc, char** argv, void* init, void* fini, void* exit,
                             void* top) {
  return FirstStartMain(main, argc, argv, init, fini, exit, top);
}
#endif

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  execvp(argv[2], argv + 2);
  (void)fprintf(stderr, "profrt: cannot run the command: %s\n", strerror(errno));
  return 126;
}
