#include "runtime/interpreters/loaded_interpreter.h"

#include <optional>

#include "runtime/base/guard.h"
#include "runtime/base/hash.h"

namespace profrt::interpreters {
namespace {

uint64_t IdentityOf(const Module& module) {
  return Mix(module.Identity(), module.range().begin) | 1;
}

}  // namespace

[[gnu::hot]] bool LoadedInterpreter::IsPresent(Sites& sites) const {
  const uint64_t identity = identity_.load(std::memory_order_acquire);
  if (identity == 0 || is_permanent_) return identity != 0;
  const std::optional<Module> module = sites.ReadableModule(range_.begin);
  return module && IdentityOf(*module) == identity;
}

bool LoadedInterpreter::Claim(const LanguageReader& reader, const Module& module, Sites& sites) {
  uintptr_t holder = claim_;
  if (holder == module.range().begin) return true;
  const bool was_refused = identity_ != 0 && !is_readable_;
  if (const std::optional<Module> rival = was_refused ? std::nullopt : Module::Containing(holder);
      rival && rival->range().begin == holder) {
    // It cannot be read during a dlclose, which may be of something else.
    if (!sites.ReadableModule(holder) ||
        InterpreterModule(rival->range()).Exports(reader.signature))
      return false;
  }
  if (!claim_.compare_exchange_strong(holder, module.range().begin)) return false;
  identity_ = 0;
  return true;
}

bool LoadedInterpreter::Attach(const LanguageReader& reader, uintptr_t pc, Sites& sites) {
  const std::optional<Module> module = sites.ReadableModule(pc);
  if (!module || !Claim(reader, *module, sites)) return false;
  const InterpreterModule interpreter(module->range());
  VersionText version;
  Attachment attachment = Attachment::kTooEarly;
  static_cast<void>(Guarded([&] {
    // Any process of the tree can write to the cache that said so.
    if (interpreter.Exports(reader.signature)) attachment = reader.attach(interpreter, version);
  }));
  if (attachment == Attachment::kTooEarly) return false;
  range_ = module->range();
  is_permanent_ = module->IsPermanent();
  is_readable_ = attachment == Attachment::kReadable;
  version_ = version;
  noted_ = 0;
  identity_ = IdentityOf(*module);
  return true;
}

}  // namespace profrt::interpreters
