#include "runtime/settings/own_config.h"

namespace profrt {
namespace {

constinit Labels::Storage config_labels = {};

}  // namespace

constinit Config config = {.labels = Labels(&config_labels), .problem = {}};

}  // namespace profrt
