#include "runtime/unwind/libunwind_engine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libunwind.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>

#include "runtime/base/files.h"
#include "runtime/base/guard.h"
#include "runtime/base/placement.h"
#include "runtime/base/sandbox.h"

// libunwind's headers rename each function for the target, by macro.
#define PROFRT_QUOTE(name) #name
#define PROFRT_SYMBOL(name) PROFRT_QUOTE(name)

namespace profrt {
namespace {

using SearchTable = int(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int,
                        void*);

struct Library {
  decltype(&unw_init_remote) init;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_register;
  SearchTable* search_table;
  unw_addr_space_t space;
};
constinit Library library = {};
constinit std::atomic<int> calls_in_progress = 0;
constinit bool may_be_locked = false;

// The thread being walked.
struct Target {
  Sites* sites;
  Registers registers;
  Memory stack;
  UnwindTables tables;
};

bool Holds(Bytes bytes, uintptr_t address) {
  return DwarfReader::At(bytes, address).rest().size() >= sizeof(unw_word_t);
}

// A fault in a callback must end there: a jump out of libunwind would keep its locks and memory.
int FindProcedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t* procedure,
                  int needs_unwind_info, void* arg) {
  Target& target = *static_cast<Target*>(arg);
  std::optional<Module> module;
  std::optional<UnwindIndex> index;
  const bool was_read = Guarded([&] {
    module = target.sites->ReadableModule(pc);
    target.tables = module ? module->Tables() : UnwindTables{};
    index = ParseUnwindIndex(target.tables.index);
  });
  if (!was_read || !module || !index) return -UNW_ENOINFO;
  unw_dyn_info_t table = {};
  table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  table.start_ip = module->range().begin;
  table.end_ip = module->range().end;
  table.u.rti.segbase = reinterpret_cast<uintptr_t>(target.tables.index.data());
  table.u.rti.table_data = reinterpret_cast<uintptr_t>(index->table.data());
  table.u.rti.table_len = index->table.size() / sizeof(unw_word_t);
  return library.search_table(space, pc, &table, procedure, needs_unwind_info, arg);
}

int AccessMemory(unw_addr_space_t, unw_word_t address, unw_word_t* value, int writes, void* arg) {
  Target& target = *static_cast<Target*>(arg);
  if (writes != 0) return -UNW_EINVAL;
  const bool is_in_tables =
      Holds(target.tables.entries, address) || Holds(target.tables.index, address);
  std::optional<uintptr_t> word;
  if (!Guarded([&] { word = is_in_tables ? Memory::At(address) : target.stack.Read(address); }))
    return -UNW_EINVAL;
  *value = word.value_or(0);
  return word ? 0 : -UNW_EINVAL;
}

int AccessRegister(unw_addr_space_t, unw_regnum_t number, unw_word_t* value, int writes,
                   void* arg) {
  const std::optional<uintptr_t> word = static_cast<Target*>(arg)->registers.Get(number);
  *value = word.value_or(0);
  return word && writes == 0 ? 0 : -UNW_EBADREG;
}

template <typename Function>
bool Bind(void* handle, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(handle, name));
  return function != nullptr;
}

// libunwind opens a pipe when it first runs, for a check that only its local mode makes.
void StartWithoutPipe() {
  std::array<int, 2> next_fds = {};
  {
    const File first = File::Open("/", O_PATH);
    next_fds = {first.fd(), File::Open("/", O_PATH).fd()};
  }
  Target target = {nullptr, Registers::Of({}), Memory({}), {}};
  unw_cursor_t cursor;
  library.init(&cursor, library.space, &target);
  const std::array<struct stat, 2> ends = {StatusOf(next_fds[0]), StatusOf(next_fds[1])};
  if (!S_ISFIFO(ends[0].st_mode) || ends[0].st_ino != ends[1].st_ino) return;
  for (const int fd : next_fds) Syscall(SYS_close, fd);
}

// Only for as long as the call lasts, since a fault may end the walk between two calls.
template <typename Call>
bool InLibrary(const Call& call) {
  const int saved_errno = errno;
  ++calls_in_progress;
  const bool has_succeeded = call();
  --calls_in_progress;
  errno = saved_errno;
  return has_succeeded;
}

// Empty at a frame that libunwind has no table for. It would follow the frame pointer unchecked.
std::optional<Walk> Follow(Target& target, std::span<uint32_t> ids, NativeFrame* frames) {
  unw_word_t pc = target.registers.Get(kProgramCounter).value_or(0);
  Site site = target.sites->Find(pc, Sites::Use::kExecuting);
  unw_word_t sp = target.registers.Get(kStackPointer).value_or(0);
  const auto keep = [&](size_t depth) {
    ids[depth] = site.id();
    if (frames != nullptr) frames[depth] = {pc, sp};
  };
  keep(0);
  unw_cursor_t cursor;
  if (!InLibrary([&] { return library.init(&cursor, library.space, &target) == 0; }))
    return Walk{1, WalkEnd::kFailed};
  for (size_t depth = 1;; ++depth) {
    const Rule::Kind kind = site.rule().kind();
    if (kind == Rule::kOutermost) return Walk{depth, WalkEnd::kWhole};
    if (kind == Rule::kNoTable || kind == Rule::kGenerated || site.rule() == kInferredRecordRule)
      return std::nullopt;
    // On arm64 it knows neither the signal return of every kernel nor lazy binding.
    if (kHasLinkRegister && kind == Rule::kComplex) return std::nullopt;
    const uintptr_t callee_pc = pc;
    const bool has_stepped = InLibrary([&] {
      return library.step(&cursor) > 0 && library.get_register(&cursor, UNW_REG_IP, &pc) == 0 &&
             library.get_register(&cursor, UNW_REG_SP, &sp) == 0;
    });
    if (!target.tables.own_table.empty()) return std::nullopt;
    // Nor do its older versions know signed return addresses.
    if (kHasLinkRegister && (!has_stepped || pc != WithoutSignature(pc))) return std::nullopt;
    if (!has_stepped) return Walk{depth, WalkEnd::kFailed};
    const std::optional<FrameDescription> callee = FindFrameDescription(target.tables, callee_pc);
    if (!callee || !callee->is_signal_frame) --pc;
    site = target.sites->Find(pc, Sites::Use::kCaller);
    if (site.rule().kind() == Rule::kNotCode) return Walk{depth, WalkEnd::kFailed};
    if (site.rule().kind() == Rule::kBottom) return Walk{depth, WalkEnd::kWhole};
    if (depth == ids.size()) return Walk{depth, WalkEnd::kTruncated};
    keep(depth);
  }
}

}  // namespace

std::string_view LoadLibunwind() {
  if (library.space != nullptr) return {};
  // Global symbols would take exception handling over from libgcc.
  void* const handle = dlopen(kLibunwindName, RTLD_NOW | RTLD_LOCAL);
  decltype(&unw_create_addr_space) create_space = nullptr;
  if (handle == nullptr || !Bind(handle, PROFRT_SYMBOL(unw_create_addr_space), create_space) ||
      !Bind(handle, PROFRT_SYMBOL(unw_init_remote), library.init) ||
      !Bind(handle, PROFRT_SYMBOL(unw_step), library.step) ||
      !Bind(handle, PROFRT_SYMBOL(unw_get_reg), library.get_register) ||
      !Bind(handle, PROFRT_SYMBOL(UNW_OBJ(dwarf_search_unwind_table)), library.search_table)) {
    return dlerror();
  }
  unw_accessors_t accessors = {};
  accessors.find_proc_info = FindProcedure;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) {
    return -UNW_ENOINFO;
  };
  accessors.access_mem = AccessMemory;
  accessors.access_reg = AccessRegister;
  library.space = create_space(&accessors, 0);
  if (library.space == nullptr) return Describe(ENOMEM);
  StartWithoutPipe();
  return {};
}

Walk WalkStackWithLibunwind(const ucontext_t& context, AddressRange stack, Sites& sites,
                            std::span<uint32_t> ids, NativeFrame* frames) {
  if (may_be_locked || sandbox::IsActive()) return WalkStack(context, stack, sites, ids, frames);
  Target target = {&sites, Registers::Of(context), Memory(stack), {}};
  target.stack.EnterStack(target.registers.Get(kStackPointer).value_or(0));
  const std::optional<Walk> walk = Follow(target, ids, frames);
  return walk ? *walk : WalkStack(context, stack, sites, ids, frames);
}

PROFRT_FORK_PATH void CheckLibunwindInChild() {
  if (calls_in_progress != 0) may_be_locked = true;
}

}  // namespace profrt
