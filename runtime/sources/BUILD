load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "sources",
    srcs = [
        "cpu_timer.cc",
        "cpu_timer.h",
        "perf_event.cc",
        "perf_event.h",
        "sampling_timer.cc",
        "sources.cc",
        "wall.cc",
        "wall.h",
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
