#include "tools/symbolize/debuginfod.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "tools/symbolize/search.h"

namespace profrt::tools {

std::unique_ptr<ElfFile> FetchFromDebuginfod(const std::string& build_id) {
  const char* urls = std::getenv("DEBUGINFOD_URLS");
  if (urls == nullptr || *urls == '\0' || !IsBuildId(build_id)) return nullptr;
  // Loaded on demand, as libdw does: it brings libcurl, which takes longer to load than most
  // commands take to run.
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
  if (library == nullptr) return nullptr;
  const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
  const auto end = reinterpret_cast<void (*)(void*)>(dlsym(library, "debuginfod_end"));
  const auto find = reinterpret_cast<int (*)(void*, const char*, int, char**)>(
      dlsym(library, "debuginfod_find_debuginfo"));
  // Clients that create the cache folder at the same time fail.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::unique_ptr<void, void (*)(void*)> client(begin(), end);
  char* path = nullptr;
  const int fd = client ? find(client.get(), build_id.c_str(), 0, &path) : -1;
  if (fd < 0) return nullptr;
  close(fd);
  const std::unique_ptr<char, void (*)(void*)> owned_path(path, std::free);
  return OpenWithBuildId(path, build_id);
}

}  // namespace profrt::tools
