load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "profiler",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "config.cc",
            "next_program.cc",
            "*_test.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "config.h",
            "next_program.h",
        ],
    ),
    visibility = [
        "//hooks:__pkg__",
        "//runtime/api:__pkg__",
        "//runtime/zygote:__pkg__",
    ],
    deps = [
        ":config",
        ":next_program",
        "//runtime/base",
        "//runtime/clock",
        "//runtime/format",
        "//runtime/loader",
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
    visibility = ["//tools/cli:__pkg__"],
    deps = [
        "//runtime/base",
        "//runtime/format",
        "//runtime/threads",
    ],
)

runtime_library(
    name = "next_program",
    srcs = ["next_program.cc"],
    hdrs = ["next_program.h"],
    visibility = ["//tools/cli:__pkg__"],
    deps = [
        ":config",
        "//runtime/base",
    ],
)

runtime_test(
    name = "config_test",
    deps = [":config"],
)
