#include "runtime/profiler/process.h"

namespace profrt {
namespace {

constinit Labels::Storage config_labels = {};

}  // namespace

constinit Process process;
constinit Config config = {.labels = Labels(&config_labels), .problem = {}};
constinit thread_local Thread* current_thread = nullptr;

}  // namespace profrt
