load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "clock",
    srcs = [
        "fast_clock.cc",
        "signal_quota.cc",
        "thread_timer.cc",
        "tick_audit.cc",
    ],
    hdrs = [
        "fast_clock.h",
        "signal_quota.h",
        "sleep_balance.h",
        "thread_timer.h",
        "tick_audit.h",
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

runtime_test(
    name = "clock_test",
    deps = [":clock"],
)
