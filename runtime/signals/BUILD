load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "signals",
    srcs = [
        "frame_x86_64.cc",
        "held.cc",
        "host_signals.cc",
        "resume.cc",
        "stacks.cc",
    ],
    hdrs = [
        "frame_x86_64.h",
        "held.h",
        "host_signals.h",
        "resume.h",
        "stacks.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/profiler:__pkg__",
    ],
    deps = [
        "//runtime/base",
        "//third_party:absl_headers",
    ],
)
