load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "clock",
    srcs = [
        "perf_events.cc",
        "signal_quota.cc",
        "task_clock_event.cc",
        "thread_timer.cc",
        "tick_audit.cc",
        "vdso_clock.cc",
        "wall_schedule.cc",
    ],
    hdrs = [
        "perf_events.h",
        "signal_quota.h",
        "sleep_balance.h",
        "task_clock_event.h",
        "thread_timer.h",
        "tick_audit.h",
        "vdso_clock.h",
        "wall_schedule.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/accounting:__pkg__",
        "//runtime/lifecycle:__pkg__",
        "//runtime/sample:__pkg__",
        "//runtime/sources:__pkg__",
    ],
    deps = [
        "//runtime/base",
        "//runtime/libc",
    ],
)

runtime_test(
    name = "clock_test",
    deps = [":clock"],
)

runtime_test(
    name = "wall_schedule_test",
    deps = [":clock"],
)
