#include "hooks/next.h"

#include <array>
#include <bit>
#include <bitset>
#include <utility>

#include "hooks/lookup.h"
#include "hooks/substitutes.h"
#include "runtime/arch/detour.h"
#include "runtime/libc/modules.h"
#include "runtime/libc/program.h"
#include "runtime/libc/symbols.h"
#include "runtime/session/hooking.h"

namespace profrt::hooks {

constinit NextFunctions next_functions = {};
constinit std::atomic<bool> has_next_functions = false;

namespace {

constexpr size_t kCount = sizeof(NextFunctions) / sizeof(uintptr_t);

#define PROFRT_NAME(name) #name " "
constexpr char kNames[] = PROFRT_NEXT_FUNCTIONS(PROFRT_NAME);
#undef PROFRT_NAME

// A pointer would cost every program a relocation.
struct PackedName {
  uint32_t hash;
  uint16_t start;
  uint16_t size;
};
constexpr std::array<PackedName, kCount> kPackedNames = [] {
  std::array<PackedName, kCount> names = {};
  uint16_t start = 0;
  for (PackedName& name : names) {
    uint16_t size = 0;
    while (kNames[start + size] != ' ') ++size;
    name = {SymbolName(std::string_view(kNames + start, size)).hash, start, size};
    start += size + 1;
  }
  return names;
}();

SymbolName NameAt(size_t index) {
  const PackedName name = kPackedNames[index];
  return {{kNames + name.start, name.size}, name.hash};
}

std::atomic_ref<uintptr_t> SlotAt(size_t index) {
  return std::atomic_ref(reinterpret_cast<uintptr_t*>(&next_functions)[index]);
}

// The place of a function that was not there at load.
[[gnu::noinline]] int64_t FindAndCall(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                                      size_t index) {
  uintptr_t function = FindNext(NameAt(index));
  if (function == 0) function = SubstituteFor(NameAt(index).text);
  SlotAt(index) = function;
  return Call(function, {a, b, c, d, e});
}

// None of these has more than five arguments.
#define PROFRT_EXPECT(name)                                                                        \
  if (constexpr size_t kIndex = offsetof(NextFunctions, name) / sizeof(uintptr_t);                 \
      !is_found[kIndex]) {                                                                         \
    SlotAt(kIndex) =                                                                               \
        std::bit_cast<uintptr_t>(+[](uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e) { \
          return FindAndCall(a, b, c, d, e, kIndex);                                               \
        });                                                                                        \
  }
[[gnu::cold]] void ExpectOthers(const std::bitset<kCount>& is_found) {
  PROFRT_OPTIONAL_FUNCTIONS(PROFRT_EXPECT)
}
#undef PROFRT_EXPECT

// Two different files of this library may be preloaded, and a dlmopen plugin may bring its own. The
// later one then only forwards.
bool IsSecondCopy() {
  constexpr SymbolName kOurs = "profrt_zygote_thaw";
  // The program's namespace comes first, whichever this is.
  const link_map* first = libc::FindDefiner(libc::ProgramMap(), kOurs);
  if (first == nullptr) first = libc::FindDefiner(libc::FirstInOwnNamespace(), kOurs);
  return first != libc::OwnMap();
}

}  // namespace

void FindNextFunctions() {
  std::bitset<kCount> is_found;
  libc::VisitModulesFrom(FirstToSearch(), [&](const link_map& map, const LoadedElf& file) {
    if (&map == libc::LibcMap())
      file.Prefetch(kCount, [](size_t index) { return kPackedNames[index].hash; });
    for (size_t index = 0; index < kCount && &map != libc::OwnMap(); ++index) {
      const uintptr_t function = is_found[index] ? 0 : file.Resolve(NameAt(index));
      if (function == 0) continue;
      SlotAt(index).store(function, std::memory_order_relaxed);
      is_found[index] = true;
    }
    return is_found.all();
  });
  if (!is_found.all()) ExpectOthers(is_found);
  hooking.is_second_copy = !libc::WhyUnfit().empty() || IsSecondCopy();
  has_next_functions = true;
}

}  // namespace profrt::hooks
