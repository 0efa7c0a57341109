#include "runtime/interpreters/interpreter_module.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <thread>

#include "runtime/unwind/module.h"

namespace profrt::interpreters {
namespace {

InterpreterModule ModuleOf(const void* address) {
  EXPECT_TRUE(Module::Prepare());
  return InterpreterModule(Module::Containing(reinterpret_cast<uintptr_t>(address))->range());
}

using Local = uintptr_t();

Local* PluginFunction() {
  void* const plugin = dlopen("runtime/interpreters/libtest_plugin.so", RTLD_NOW);
  return reinterpret_cast<Local*>(dlsym(plugin, "AddressOfLocal"));
}

TEST(InterpreterModule, FindsOnlyWhatTheModuleDefines) {
  Local* const function = PluginFunction();
  const InterpreterModule module = ModuleOf(reinterpret_cast<void*>(function));
  EXPECT_EQ(module.Function<Local>("AddressOfLocal"), function);
  EXPECT_FALSE(module.Exports("__tls_get_addr"));
  const AddressRange code = module.Symbol("AddressOfLocal");
  EXPECT_EQ(module.FunctionAt(code.end - 1), code);
  EXPECT_TRUE(module.WritableSegments().Contains(module.Variable("plugin_variable")));
  EXPECT_FALSE(module.WritableSegments().Contains(code.begin));
}

TEST(InterpreterModule, FindsThreadLocalsOnceAThreadHasThem) {
  Local* const address_of_local = PluginFunction();
  const InterpreterModule module = ModuleOf(reinterpret_cast<void*>(address_of_local));
  const pthread_t first = pthread_self();
  const uintptr_t in_first = address_of_local();
  std::thread([&] {
    EXPECT_EQ(module.ThreadLocals(pthread_self()), AddressRange{});
    const uintptr_t in_second = address_of_local();
    EXPECT_TRUE(module.ThreadLocals(pthread_self()).Contains(in_second));
    EXPECT_TRUE(module.ThreadLocals(first).Contains(in_first));
  }).join();
}

TEST(InterpreterModule, FindsThreadLocalsThatWereAllocatedAtStart) {
  const InterpreterModule libc = ModuleOf(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"));
  EXPECT_TRUE(libc.ThreadLocals(pthread_self()).Contains(reinterpret_cast<uintptr_t>(&errno)));
}

}  // namespace
}  // namespace profrt::interpreters
