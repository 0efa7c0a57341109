load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "profiler",
    srcs = [
        "clocks.cc",
        "confinement.cc",
        "edge_time.cc",
        "inheritance.cc",
        "load.cc",
        "process.cc",
        "process_life.cc",
        "remainder.cc",
        "sample_labels.cc",
        "sampler.cc",
        "session.cc",
        "thread_life.cc",
        "wall.cc",
    ],
    hdrs = [
        "clocks.h",
        "confinement.h",
        "edge_time.h",
        "inheritance.h",
        "load.h",
        "process.h",
        "process_life.h",
        "remainder.h",
        "sample_labels.h",
        "sampler.h",
        "session.h",
        "thread_life.h",
        "wall.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/api:__pkg__",
        "//runtime/zygote:__pkg__",
    ],
    deps = [
        ":config",
        "//runtime/base",
        "//runtime/clock",
        "//runtime/format",
        "//runtime/signals",
        "//runtime/store",
        "//runtime/threads",
        "//runtime/unwind",
    ],
)

runtime_library(
    name = "config",
    srcs = ["config.cc"],
    hdrs = ["config.h"],
    deps = [
        "//runtime/base",
        "//runtime/format",
        "//runtime/threads",
    ],
)

runtime_test(
    name = "config_test",
    deps = [":config"],
)
