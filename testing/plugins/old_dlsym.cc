// dlsym as it was before glibc 2.36: of libc's functions, it gives the oldest version. Preloaded
// right after profrt, so that RTLD_NEXT means the same to both.

#include <dlfcn.h>

#include <cstring>

void* dlsym(void* handle, const char* name) noexcept {
  const auto real = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
  void* const found = real(handle, name);
  Dl_info place;
  const bool is_libcs = dladdr(found, &place) != 0 && strstr(place.dli_fname, "libc.so") != nullptr;
  void* const oldest = is_libcs ? dlvsym(handle, name, "GLIBC_2.2.5") : nullptr;
  return oldest != nullptr ? oldest : found;
}
