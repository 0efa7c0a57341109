// Hides the vDSO, so that the kernel gives no version, as gVisor does. Preloaded after profrt.

#include <dlfcn.h>
#include <sys/auxv.h>

unsigned long getauxval(unsigned long type) noexcept {
  static const auto real = reinterpret_cast<decltype(&getauxval)>(dlsym(RTLD_NEXT, "getauxval"));
  return type == AT_SYSINFO_EHDR ? 0 : real(type);
}
