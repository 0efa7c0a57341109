// Opens a plugin and runs one of its scenarios.
//
//   plugin_host WAY PLUGIN SCENARIO

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <ctime>

#include "testing/plugins/scenario.h"

namespace profrt::testing {
namespace {

const char* plugin = nullptr;
const char* scenario = nullptr;

void Use(void* handle) {
  if (handle == nullptr) dprintf(STDERR_FILENO, "%s\n", dlerror());
  CHECK(handle != nullptr);
  reinterpret_cast<void (*)(const char*)>(dlsym(handle, "RunScenario"))(scenario);
}

void DeepBound() { Use(dlopen(plugin, RTLD_NOW | RTLD_DEEPBIND)); }
void Namespace() { Use(dlmopen(LM_ID_NEWLM, plugin, RTLD_NOW)); }

// With profrt neither linked nor preloaded.
void LoadProfiler() { CHECK(dlopen(getenv("LATE_LIBRARY"), RTLD_NOW) != nullptr); }
void AfterProfiler() { LoadProfiler(), Use(dlopen(plugin, RTLD_LAZY)); }
void BeforeProfiler() {
  void* const handle = dlopen(plugin, RTLD_NOW);
  LoadProfiler(), Use(handle);
}

// Each libc installs its own handler on the reserved signal.
void BothLibcs() {
  Use(dlopen(plugin, RTLD_NOW));
  Namespace();
}

// There is room for only 15 at a time, and each is reused with a libc at another address.
void ManyNamespaces() {
  void* const kept = dlmopen(LM_ID_NEWLM, plugin, RTLD_LAZY);
  for (int i = 0; i < 20; ++i) {
    void* const handle = dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW);
    CHECK(handle != nullptr && dlclose(handle) == 0);
    CHECK(mmap(nullptr, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  }
  Namespace();
  Use(kept);
}

// As Python's ctypes does.
void ThroughHandle() {
  void* const handle = dlopen(scenario, RTLD_NOW);
  void* const body = dlsym(dlopen(plugin, RTLD_NOW), "Burn");
  static decltype(&Burn) burn = reinterpret_cast<decltype(&Burn)>(body);
  RunAndJoin(
      [](void*) -> void* {
        dprintf(STDOUT_FILENO, "%f\n", burn(0.1));
        return nullptr;
      },
      reinterpret_cast<decltype(&pthread_create)>(dlsym(handle, "pthread_create")));
  // The old version has another type of timer, so it must not lead to the same place.
  CHECK(dlvsym(handle, "timer_create", "GLIBC_2.2.5") !=
        dlvsym(handle, "timer_create", "GLIBC_2.34"));
}

// Says whether each thing that depends on the caller's address works.
void Resolve() {
  void* const next = dlsym(RTLD_NEXT, "gnu_get_libc_version");
  const int mode = RTLD_NOW | (strcmp(scenario, "deep") == 0 ? RTLD_DEEPBIND : 0);
  void* const handle = strcmp(scenario, "namespace") == 0 ? dlmopen(LM_ID_NEWLM, plugin, mode)
                                                          : dlopen(plugin, mode);
  const auto resolves =
      reinterpret_cast<bool (*)()>(handle != nullptr ? dlsym(handle, "ResolvesByCaller") : nullptr);
  dprintf(STDOUT_FILENO, "%d %d %d\n", next != nullptr, handle != nullptr,
          resolves != nullptr && resolves());
  CHECK(dlopen("libmissing.so", mode) == nullptr && strstr(dlerror(), "libmissing.so") != nullptr);
}

// The loader itself never makes a page writable.
void RefuseWritablePages() {
  sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_WRITE, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program = {sizeof filter / sizeof filter[0], filter};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
  DeepBound();
  Namespace();
}

// The oldest timer_create writes only half of a timer_t.
void MakeTimer() {
  sigevent event = {};
  event.sigev_notify = SIGEV_NONE;
  timer_t timer;
  memset(&timer, 0x55, sizeof timer);
  const int timers = CountTimers();
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  CHECK(reinterpret_cast<uintptr_t>(timer) >> 32 != 0x55555555);
  CHECK(timer_delete(timer) == 0 && CountTimers() == timers);
}

// Prints those of the functions that a new namespace gets straight from its libc.
void ListUnhooked() {
  void* const libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
  CHECK(libc != nullptr);
  char* rest = const_cast<char*>(scenario);
  while (const char* const name = strsep(&rest, "\n")) {
    Dl_info found;
    if (dladdr(dlsym(libc, name), &found) != 0 && strstr(found.dli_fname, "libc.so") != nullptr)
      dprintf(STDOUT_FILENO, "%s\n", name);
  }
}

// The program's own call comes last, when the interposer has yet to find the next function.
void DeepBoundThenOwnCalls() {
  DeepBound();
  RunAndJoin([](void*) -> void* {
    CHECK(CountTimers() == 2);
    return nullptr;
  });
  struct sigaction action = {};
  CHECK(sigaction(SIGUSR1, &action, nullptr) == 0);
}

}  // namespace
}  // namespace profrt::testing

int main(int argc, char** argv) {
  using namespace profrt::testing;  // NOLINT(google-build-using-namespace)
  CHECK(argc == 4);
  plugin = argv[2];
  scenario = argv[3];
  RunNamed(argv[1], {{"deep", DeepBound},
                     {"deep_lazy", [] { Use(dlopen(plugin, RTLD_LAZY | RTLD_DEEPBIND)); }},
                     {"deep_in_child", [] { InChild(DeepBound); }},
                     {"deep_then_own_calls", DeepBoundThenOwnCalls},
                     {"namespace", Namespace},
                     {"namespace_lazy", [] { Use(dlmopen(LM_ID_NEWLM, plugin, RTLD_LAZY)); }},
                     {"namespace_in_child", [] { InChild(Namespace); }},
                     {"after_profiler", AfterProfiler},
                     {"before_profiler", BeforeProfiler},
                     {"unhooked", ListUnhooked},
                     {"both_libcs", BothLibcs},
                     {"many_namespaces", ManyNamespaces},
                     {"handle", ThroughHandle},
                     {"resolve", Resolve},
                     {"read_only", RefuseWritablePages},
                     {"timer", MakeTimer}});
}
