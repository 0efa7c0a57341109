// A blank store on the heap, where a sanitizer sees any access outside it.
#ifndef PROFRT_TESTING_FUZZ_MEMORY_STORE_H_
#define PROFRT_TESTING_FUZZ_MEMORY_STORE_H_

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "runtime/format/blank.h"
#include "runtime/store/store.h"
#include "testing/fuzz/target.h"

namespace profrt::testing {

struct MemoryStore {
  explicit MemoryStore(uint32_t size = format::kMinFileSize)
      : words(size / format::kWordSize), layout(size) {
    format::Header header = {};
    header.file_size = size;
    header.period_ns = 1'000'000;
    header.fully_allocated = 1;
    const auto write = [this](uint32_t offset, const void* bytes, size_t count) {
      std::memcpy(file() + offset, bytes, count);
      return 0;
    };
    Require(format::WriteBlankFile(write, header) == 0, "a blank file is written");
    store = Store(file(), header);
  }

  uint8_t* file() { return reinterpret_cast<uint8_t*>(words.data()); }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words.data()), words.size() * format::kWordSize};
  }
  format::BankHeader& bank_header() {
    return *reinterpret_cast<format::BankHeader*>(file() + layout.banks[0].whole.begin);
  }

  std::vector<uint64_t> words;
  format::Layout layout;
  Store store;
};

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_FUZZ_MEMORY_STORE_H_
