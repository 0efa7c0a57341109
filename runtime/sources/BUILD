load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "sources",
    srcs = [
        "cpu_timer.cc",
        "cpu_timer.h",
        "fault_estimate.cc",
        "fault_estimate.h",
        "fault_event.cc",
        "fault_event.h",
        "page_faults.cc",
        "page_faults.h",
        "perf_event.cc",
        "perf_event.h",
        "perf_permit.cc",
        "perf_permit.h",
        "sampling_timer.cc",
        "sources.cc",
        "tick_counting.cc",
        "tick_counting.h",
        "wall.cc",
        "wall.h",
        "wall_pause.cc",
        "wall_pause.h",
    ],
    hdrs = [
        "event_source.h",
        "hooked_call.h",
        "sampling_timer.h",
        "sources.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/lifecycle:__pkg__",
        "//runtime/load:__pkg__",
        "//runtime/restrictions:__pkg__",
    ],
    deps = [
        ":fault_periods",
        "//runtime/accounting",
        "//runtime/arch:signal_frame",
        "//runtime/base",
        "//runtime/clock",
        "//runtime/format",
        "//runtime/sample",
        "//runtime/session",
        "//runtime/signals",
        "//runtime/threads",
    ],
)

runtime_library(
    name = "fault_periods",
    hdrs = ["fault_periods.h"],
)

runtime_test(
    name = "fault_periods_test",
    deps = [":fault_periods"],
)
