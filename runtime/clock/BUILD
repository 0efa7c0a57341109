load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "clock",
    srcs = [
        "fast_clock.cc",
        "thread_timer.cc",
    ],
    hdrs = [
        "fast_clock.h",
        "thread_timer.h",
    ],
    visibility = ["//runtime/profiler:__pkg__"],
    deps = [
        "//runtime/base",
        "//third_party:absl_headers",
    ],
)
