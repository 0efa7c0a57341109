// Loads each libpython in turn, runs a function of the given name in it, and unloads it.
//
// usage: embedder global|deep|child LIBRARY FUNCTION ...

#include <dlfcn.h>
#include <err.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>

namespace {

template <typename Signature>
Signature* Find(void* library, const char* name) {
  void* const function = dlsym(library, name);
  if (function == nullptr) errx(1, "%s", dlerror());
  return reinterpret_cast<Signature*>(function);
}

void Run(int mode, const char* path, const std::string& function) {
  void* const library = dlopen(path, RTLD_LAZY | mode);
  if (library == nullptr) errx(1, "%s", dlerror());
  const std::string code = "import time\ndef " + function +
                           "():\n end = time.thread_time() + 0.05\n"
                           " while time.thread_time() < end: sum(range(999))\n" +
                           function + "()\n";
  Find<void()>(library, "Py_Initialize")();
  if (Find<int(const char*)>(library, "PyRun_SimpleString")(code.c_str()) != 0 ||
      Find<int()>(library, "Py_FinalizeEx")() != 0 || dlclose(library) != 0) {
    errx(1, "%s failed", function.c_str());
  }
  if (dlopen(path, RTLD_LAZY | RTLD_NOLOAD) != nullptr) errx(1, "%s stays loaded", path);
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i + 2 < argc; i += 3) {
    const std::string how = argv[i];
    if (how != "child") {
      Run(how == "deep" ? RTLD_DEEPBIND : RTLD_GLOBAL, argv[i + 1], argv[i + 2]);
    } else if (fork() == 0) {
      Run(RTLD_GLOBAL, argv[i + 1], argv[i + 2]);
      return 0;
    } else if (int status; wait(&status) < 0 || status != 0) {
      return 1;
    }
  }
}
