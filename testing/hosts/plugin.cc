// Built twice, with functions of different names at the same place.

#include "testing/support/burn.h"

#define DEFINE_BURNER(name) PROFRT_DEFINE_BURNER(name)
DEFINE_BURNER(PLUGIN_FUNCTION)

// Called while dlclose holds the loader's lock.
void (*on_unload)() = nullptr;

[[gnu::destructor]] static void Unload() {
  if (on_unload != nullptr) on_unload();
}
