// A fork server, as fuzzers use: one child for each job, which lives less than a sampling period.
// Each line of input is a job, `primes N` or `collatz N`.
//
//   yes 'primes 10000' | head -n 2000 | PROFRT_OUT=/tmp/p fork_server
//   profrt report /tmp/p --label job=primes

#include <err.h>
#include <profrt/profrt.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kLargestLimit = 10000000 };

__attribute__((noinline)) static int CountPrimes(int limit) {
  int count = 0;
  for (int number = 2; number < limit; ++number) {
    int divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) ++count;
  }
  return count;
}

// The most steps that a number below `limit` takes to reach 1.
__attribute__((noinline)) static int LongestCollatz(int limit) {
  int longest = 0;
  for (int start = 1; start < limit; ++start) {
    int steps = 0;
    for (uint64_t n = start; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    if (steps > longest) longest = steps;
  }
  return longest;
}

static void RunInChild(const char* name, int (*job)(int), int limit) {
  // The child inherits the label, so the cost of its start and its end goes to the job too.
  profrt_set_label("job", name);
  const pid_t child = fork();
  if (child < 0) err(1, "fork");
  if (child == 0) _exit(dprintf(STDOUT_FILENO, "%s %d: %d\n", name, limit, job(limit)) < 0);
  profrt_set_label("job", NULL);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) errx(1, "%s %d failed", name, limit);
}

int main(void) {
  char* line = NULL;
  size_t capacity = 0;
  for (int number = 1; getline(&line, &capacity, stdin) > 0; ++number) {
    char name[16];
    char junk;
    int limit = 0;
    const int fields = sscanf(line, "%15s %9d %c", name, &limit, &junk);
    if (fields == EOF) continue;
    const int is_valid = fields == 2 && limit >= 0 && limit <= kLargestLimit;
    if (is_valid && strcasecmp(name, "primes") == 0) {
      RunInChild("primes", CountPrimes, limit);
    } else if (is_valid && strcasecmp(name, "collatz") == 0) {
      RunInChild("collatz", LongestCollatz, limit);
    } else {
      errx(1, "line %d: use `primes N` or `collatz N`, with N up to %d", number, kLargestLimit);
    }
  }
  free(line);
}
