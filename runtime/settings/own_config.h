// The settings of this process.
//
// Signal safety: may be read in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SETTINGS_OWN_CONFIG_H_
#define PROFRT_RUNTIME_SETTINGS_OWN_CONFIG_H_

#include "runtime/settings/config.h"

namespace profrt {

extern constinit Config config;  // Read at load, and constant from then on.

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SETTINGS_OWN_CONFIG_H_
