load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "signals",
    srcs = [
        "descriptors.cc",
        "faults.cc",
        "frame_x86_64.cc",
        "held.cc",
        "host_signals.cc",
        "restart.cc",
        "resume.cc",
        "stacks.cc",
    ],
    hdrs = [
        "action_cell.h",
        "descriptors.h",
        "faults.h",
        "frame_x86_64.h",
        "held.h",
        "host_signals.h",
        "restart.h",
        "resume.h",
        "stacks.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/api:__pkg__",
        "//runtime/profiler:__pkg__",
    ],
    deps = [
        "//runtime/base",
        "//third_party:absl_headers",
    ],
)
