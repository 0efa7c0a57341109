#include "runtime/settings/own_config.h"

#include "runtime/base/placement.h"

namespace profrt {
namespace {

PROFRT_LARGE constinit Labels::Storage config_labels = {};

}  // namespace

constinit Config config = {.labels = Labels(&config_labels), .problem = {}};

}  // namespace profrt
