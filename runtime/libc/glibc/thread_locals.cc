#include "runtime/libc/thread_locals.h"

#include <atomic>
#include <string_view>

#include "runtime/libc/loaded_elf.h"

namespace profrt::libc {
namespace {

// A field of one of glibc's structures, looked up on first use.
class PrivateField {
 public:
  constexpr explicit PrivateField(std::string_view symbol) : symbol_(symbol) {}

  // 0 if this glibc does not describe it.
  intptr_t In(uintptr_t structure) {
    struct Description {
      uint32_t bits, count, offset;
    };
    if (offset_ == 0) {
      const auto* const description = LoadedElf::Libc().FindAs<const Description>(symbol_);
      if (description == nullptr) return 0;
      offset_ = description->offset;
    }
    return *reinterpret_cast<const intptr_t*>(structure + offset_);
  }

 private:
  std::string_view symbol_;
  std::atomic<uint32_t> offset_ = 0;
};

constinit PrivateField module_id("_thread_db_link_map_l_tls_modid");
constinit PrivateField static_offset("_thread_db_link_map_l_tls_offset");
constinit PrivateField block_table("_thread_db_pthread_dtvp");

// An entry of the DTV. The one before the first holds the table's length.
struct Block {
  intptr_t address;
  void* allocation;
};
constexpr intptr_t kUnallocated = -1;

}  // namespace

uintptr_t FindThreadLocals(const link_map& module, pthread_t thread) {
  const auto map = reinterpret_cast<uintptr_t>(&module);
  // Such a block may be in use although the thread's table does not list it.
  if (const intptr_t below = static_offset.In(map); below > 0) return thread - below;
  const intptr_t id = module_id.In(map);
  const auto* const blocks = reinterpret_cast<const Block*>(block_table.In(thread));
  if (id <= 0 || blocks == nullptr || id > blocks[-1].address) return 0;
  return blocks[id].address != kUnallocated ? blocks[id].address : 0;
}

}  // namespace profrt::libc
