// Code for the unwinder to walk, built several ways. It has each shape of frame that a compiler
// makes, and calls libc, libstdc++ and the vDSO through the PLT.

#include <alloca.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <sstream>

namespace {

void Use(void* pointer) { asm volatile("" : : "r"(pointer) : "memory"); }

[[gnu::noinline]] void CallLibc() {
  int numbers[] = {5, 3, 8, 1, 9, 2};
  qsort(numbers, std::size(numbers), sizeof(int), [](const void* a, const void* b) {
    return *static_cast<const int*>(a) - *static_cast<const int*>(b);
  });
  char text[64];
  snprintf(text, sizeof text, "%g %s %d", 1.0 / numbers[2], "text", numbers[0]);
  char* const copy = strdup(text);
  numbers[0] = static_cast<int>(strtod(copy, nullptr));
  free(copy);
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  Use(numbers);
}

[[gnu::noinline]] void CallLibstdcxx() {
  std::map<int, int> squares;
  for (int i = 0; i < 4; ++i) squares[i] = i * i;
  std::ostringstream text;
  for (const auto& [number, square] : squares) text << number << ' ' << square;
  Use(text.str().data());
}

// Its frame is found through a saved pointer, by a DWARF expression.
[[gnu::noinline]] void Realigned(size_t size, void (*next)()) {
  alignas(128) char aligned[128];
  Use(aligned);
  Use(alloca(size));
  next();
  Use(aligned);
}

// Too large for a compact rule.
[[gnu::noinline]] void Huge(void (*next)()) {
  char buffer[5 << 20];
  Use(buffer);
  next();
  Use(buffer);
}

[[gnu::noinline]] int Recurse(int depth) {
  // Makes it save every register that a callee must.
  __builtin_unwind_init();
  if (depth == 0) {
    Realigned(static_cast<size_t>(rand() % 100), CallLibc);
    Huge(CallLibstdcxx);
    return 0;
  }
  int result = Recurse(depth - 1);
  Use(&result);
  return result + 1;
}

}  // namespace

extern "C" void Work() { Recurse(3); }
