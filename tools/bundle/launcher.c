// The static program that an archive has as bin/profrt and as libexec/profrt/profrt-fleet. It runs
// the real one, lib/profrt/PROGRAM, with the archive's own loader. A program cannot name its loader
// by a relative path, and a script would need a shell and take several times as long.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "tools/bundle/hidden_variables.h"

static _Noreturn void Fail(const char* what, const char* path) {
  (void)fprintf(stderr, "profrt: cannot %s %s: %s\n", what, path, strerror(errno));
  _exit(1);
}

static char* Join(const char* first, const char* second) {
  char* joined = NULL;
  if (asprintf(&joined, "%s%s", first, second) < 0) Fail("find memory for", second);
  return joined;
}

static const char* FindPrefix(void) {
  // A container may have no /proc.
  const char* started_as = (const char*)getauxval(AT_EXECFN);
  char* path = realpath("/proc/self/exe", NULL);
  if (path == NULL) path = realpath(started_as, NULL);
  if (path == NULL) Fail("find", started_as);
  for (int level = 0; level < LEVELS_BELOW_PREFIX; ++level) {
    char* slash = strrchr(path, '/');
    if (slash != NULL) *slash = '\0';
  }
  return path;
}

int main(int argc, char** argv) {
  for (char** variable = environ; *variable != NULL; ++variable) {
    if (strncmp(*variable, "LD_", 3) == 0) *variable = Join(PROFRT_HIDDEN, *variable);
  }
  const char* prefix = FindPrefix();
  // One level below the prefix, as bin/profrt is: the tool finds its files from /proc/self/exe.
  const char* loader = Join(prefix, "/libexec/profrt-loader");
  char** arguments = calloc((size_t)argc + 3, sizeof *arguments);
  if (arguments == NULL) Fail("find memory for", loader);
  arguments[0] = "profrt";
  arguments[1] = Join(prefix, "/lib/profrt/" PROGRAM);
  for (int i = 1; i < argc; ++i) arguments[i + 1] = argv[i];
  execv(loader, arguments);
  Fail("run", loader);
}
