// A zygote that fills a table with its thread pool, then spawns children in which the pool and the
// table are ready. Each child counts the primes up to a limit.
//
//   PROFRT_OUT=/tmp/p zygote && profrt report /tmp/p

#include <err.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "examples/zygote/pool.h"
#include "examples/zygote/tracer.h"
#include "profrt/profrt.hpp"

namespace {

constexpr int kBlock = 10'000;
constexpr int kLargestDivisor = 2'000;

void Check(int error, const char* what) {
  if (error != 0) errx(1, "%s: %s", what, strerror(error));
}

[[gnu::noinline]] int CountPrimes(int begin, int end, const std::vector<int>& divisors) {
  int count = 0;
  for (int number = std::max(begin, 2); number < end; ++number) {
    bool is_prime = true;
    for (size_t i = 0; is_prime && i < divisors.size() && divisors[i] * divisors[i] <= number;
         ++i) {
      is_prime = number % divisors[i] != 0;
    }
    count += is_prime ? 1 : 0;
  }
  return count;
}

std::vector<int> WarmUp(Pool& pool) {
  std::vector<char> is_prime(kLargestDivisor, 1);
  pool.Run(kLargestDivisor, [&](int number) {
    for (int i = 2; i * i <= number; ++i) is_prime[number] &= number % i != 0 ? 1 : 0;
  });
  std::vector<int> primes;
  for (int number = 2; number < kLargestDivisor; ++number) {
    if (is_prime[number] != 0) primes.push_back(number);
  }
  return primes;
}

void RunJob(Pool& pool, int limit, const std::vector<int>& divisors) {
  std::atomic<int> count = 0;
  pool.Run(limit / kBlock, [&](int block) {
    const profrt::ScopedLabel label("limit", std::to_string(limit));
    count += CountPrimes(block * kBlock, (block + 1) * kBlock, divisors);
  });
  printf("%d primes below %d\n", count.load(), limit);
}

}  // namespace

int main() {
  // Or each child would print what the parent has buffered.
  setlinebuf(stdout);
  static Tracer& tracer = *new Tracer;
  static Pool& pool = *new Pool(3, tracer);
  const std::vector<int> divisors = WarmUp(pool);
  Check(profrt::AddFinalConstructor([] { tracer.RollCall(); }), "constructor");

  Check(profrt_zygote_freeze(10'000), "freeze");
  for (const int limit : {1'000'000, 2'000'000, 4'000'000}) {
    pid_t child;
    Check(profrt_zygote_spawn(&child), "spawn");
    if (child == 0) {
      RunJob(pool, limit, divisors);
      return 0;
    }
    int status = 0;
    if (waitpid(child, &status, 0) != child || status != 0) errx(1, "a child failed");
  }
  Check(profrt_zygote_thaw(), "thaw");
  tracer.RollCall();
}
