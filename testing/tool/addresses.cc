// Prints the file offset and size of its code, then the offsets into it of: a place inside an
// inlined function, and two places in one plain function. names_test.py builds it in many ways.
#include <link.h>

#include <cstdint>
#include <cstdio>

namespace shop {

[[gnu::noinline]] uintptr_t CallSite() {
  asm volatile("");
  return reinterpret_cast<uintptr_t>(__builtin_return_address(0)) - 1;
}

namespace {

[[gnu::always_inline]] inline void Price(volatile uintptr_t* place) {
  *place = CallSite();  // The inlined line.
}

}  // namespace

template <typename T>
struct Cart {
  [[gnu::noinline]] static void Total(volatile T* places) {
    Price(&places[0]);  // The calling line.
    places[1] = CallSite();
    places[2] = CallSite();
  }
};

}  // namespace shop

int main() {
  static volatile uintptr_t places[3];
  shop::Cart<uintptr_t>::Total(places);
  dl_iterate_phdr(
      [](dl_phdr_info* program, size_t, void*) {
        for (int i = 0; i < program->dlpi_phnum; ++i) {
          const ElfW(Phdr)& segment = program->dlpi_phdr[i];
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
          const uintptr_t start = program->dlpi_addr + segment.p_vaddr;
          std::printf("%zu %zu %zu %zu %zu\n", segment.p_offset, segment.p_memsz, places[0] - start,
                      places[1] - start, places[2] - start);
        }
        return 1;
      },
      nullptr);
}
