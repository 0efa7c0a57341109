#include "runtime/signals/stacks.h"

#include <sys/mman.h>

#include <cerrno>

#include "runtime/arch/signal_frame.h"
#include "runtime/base/syscall.h"
#include "runtime/signals/action_mapping.h"
#include "runtime/signals/kernel_traits.h"

namespace profrt::signals {
namespace {

constexpr int kAutoDisarm =
    static_cast<int>(1U << 31);  // SS_AUTODISARM, which glibc does not name.
// The kernel ignores a context's stack if it has a flag that it does not know.
constexpr int kUnknownFlag = 1 << 30;

struct Stack {
  uintptr_t begin;
  size_t size;

  uintptr_t top() const { return begin + size; }
  bool Holds(uintptr_t sp) const { return sp - begin - 1 < size; }
  stack_t ForKernel() const {
    return {reinterpret_cast<void*>(begin), size == 0 ? SS_DISABLE : 0, size};
  }
  static Stack Of(const stack_t& stack) {
    if ((stack.ss_flags & SS_DISABLE) != 0) return {};
    return {reinterpret_cast<uintptr_t>(stack.ss_sp), stack.ss_size};
  }
};

struct ThreadStacks {
  Stack ours;
  Stack hosts;
  Stack ordinary;
  Stack fiber;  // The last that the thread switched to.
  bool kernel_has_ours;
  bool wants_ours;
};
constinit thread_local ThreadStacks stacks = {};

uintptr_t Here() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

template <typename Work>
void CallOnStack(uintptr_t top, const Work& work) {
  ProfrtCallOnStack(
      &work, [](const void* arg) { (*static_cast<const Work*>(arg))(); }, top);
}

void InstallOurs() {
  const stack_t ours = stacks.ours.ForKernel();
  stack_t old = {};
  stacks.kernel_has_ours = Syscall(SYS_sigaltstack, &ours, &old) == 0;
  if (stacks.kernel_has_ours) stacks.hosts = Stack::Of(old);
}

}  // namespace

void UseStack(std::span<std::byte> ours, uintptr_t thread_stack_begin, uintptr_t thread_stack_end,
              bool tell_kernel) {
  stacks.ours = {reinterpret_cast<uintptr_t>(ours.data()), ours.size()};
  stacks.ordinary = {thread_stack_begin, thread_stack_end - thread_stack_begin};
  stacks.wants_ours = tell_kernel;
  if (tell_kernel) InstallOurs();
}

bool ReleaseStack() {
  const stack_t hosts = stacks.hosts.ForKernel();
  if (stacks.kernel_has_ours && Syscall(SYS_sigaltstack, &hosts, nullptr) != 0) return false;
  stacks = {};
  return true;
}

int ChangeHostStack(const stack_t* wanted, stack_t* old) {
  if (!stacks.kernel_has_ours) {
    const bool disables = wanted != nullptr && (wanted->ss_flags & SS_DISABLE) != 0;
    const int error =
        ErrorOf(UncheckedSyscall(SYS_sigaltstack, {SyscallArg(wanted), SyscallArg(old)}));
    if (error == 0 && disables && stacks.wants_ours) InstallOurs();
    return error;
  }
  const bool is_on_it = stacks.hosts.Holds(Here());
  stack_t before = stacks.hosts.ForKernel();
  if (is_on_it) before.ss_flags = SS_ONSTACK;
  if (wanted != nullptr) {
    const int mode = wanted->ss_flags & ~kAutoDisarm;
    if (is_on_it) return EPERM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE) return EINVAL;
    if (mode != SS_DISABLE && wanted->ss_size < kMinSignalStackSize) return ENOMEM;
    // Only the kernel can rearm such a stack when a handler returns.
    if (mode != SS_DISABLE && mode != wanted->ss_flags) {
      if (const int error = ErrorOf(UncheckedSyscall(SYS_sigaltstack, {SyscallArg(wanted)})))
        return error;
      stacks.kernel_has_ours = false;
    }
    stacks.hosts = Stack::Of(*wanted);
  }
  if (old != nullptr) *old = before;
  return 0;
}

intptr_t PlaceHostFrame(uintptr_t frame, ucontext_t& context, bool wants_alternate) {
  if (!IsKernelFrame(frame, context) ||
      reinterpret_cast<uintptr_t>(context.uc_stack.ss_sp) != stacks.ours.begin ||
      stacks.ours.size == 0) {
    return 0;
  }
  // Returning installs this as the alternate stack, and a fiber may return on another thread.
  if (!kernel_traits.takes_any_stack) {
    context.uc_stack = stacks.hosts.ForKernel();
    context.uc_stack.ss_flags |= kUnknownFlag;
  }
  if (!stacks.ours.Holds(frame)) return 0;
  uintptr_t top = stacks.ours.top();
  if (stacks.ours.Holds(StackPointer(context))) {
    // Signals that arrive together pile their frames up before any handler starts. The earlier ones
    // move first, and the first of all came here by wanting an alternate stack.
    if (!EntryAt(ProgramCounter(context))) return 0;
    const uintptr_t earlier = StackPointer(context);
    top = earlier - kRedZone;
    const intptr_t shift = PlaceHostFrame(earlier, ContextInFrame(earlier), true);
    if (shift == 0) return 0;
    FollowMovedFrame(context, shift);
  }
  const uintptr_t sp = StackPointer(context);
  if (wants_alternate && stacks.hosts.size > top - frame && !stacks.hosts.Holds(sp)) {
    return MoveFrame(frame, top, stacks.hosts.top());
  }
  // Go asks the kernel directly, adopts our stack, and leaves no room on a goroutine's. On a stack
  // that has overflowed, the move kills the process as the kernel would have.
  const bool is_known =
      stacks.ordinary.Holds(sp) || stacks.hosts.Holds(sp) || stacks.fiber.Holds(sp);
  if (!is_known && ProbePage(sp - sizeof(uintptr_t)) != Readability::kUnreadable) return 0;
  return MoveFrame(frame, top, sp - kRedZone);
}

void NoteSwitchTo(const ucontext_t& context) {
  // Only a context from makecontext describes its stack. In others the field is junk.
  const Stack stack = {reinterpret_cast<uintptr_t>(context.uc_stack.ss_sp),
                       context.uc_stack.ss_size};
  if (stack.Holds(StackPointer(context))) stacks.fiber = stack;
}

bool IsOnHiddenHostStack() { return stacks.kernel_has_ours && stacks.hosts.Holds(Here()); }

[[gnu::hot]] bool IsOnOurStack() { return stacks.ours.Holds(Here()); }

void RunOnOurStack(absl::FunctionRef<void()> work) {
  if (stacks.ours.size == 0 || IsOnOurStack()) return work();
  // Away from an alternate stack of the host's, the kernel would take it for free, and build the
  // frame of a fault over what the caller has there.
  const auto hide_hosts_and_work = [work] {
    const stack_t none = Stack{}.ForKernel();
    stack_t real = none;
    Syscall(SYS_sigaltstack, nullptr, &real);
    const bool hides = Stack::Of(real).size != 0 && Stack::Of(real).begin != stacks.ours.begin &&
                       Syscall(SYS_sigaltstack, &none, nullptr) == 0;
    work();
    if (hides) Syscall(SYS_sigaltstack, &real, nullptr);
  };
  CallOnStack(stacks.ours.top(), hide_hosts_and_work);
}

void RunOnStack(std::span<std::byte> stack, absl::FunctionRef<void()> work) {
  CallOnStack(reinterpret_cast<uintptr_t>(stack.data() + stack.size()), work);
}

void RunOnSpareStack(absl::FunctionRef<void()> work) {
  constexpr size_t kSize = 64 << 10;
  void* const spare = MapPages(kSize, MAP_PRIVATE);
  if (spare == nullptr) return work();
  RunOnStack({static_cast<std::byte*>(spare), kSize}, work);
  Syscall(SYS_munmap, spare, kSize);
}

}  // namespace profrt::signals
