load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "settings",
    srcs = [
        "own_config.cc",
        "preloading.cc",
        "run_variable.cc",
    ],
    hdrs = [
        "own_config.h",
        "preloading.h",
        "run_variable.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/accounting:__pkg__",
        "//runtime/api:__pkg__",
        "//runtime/exec:__pkg__",
        "//runtime/lifecycle:__pkg__",
        "//runtime/load:__pkg__",
        "//runtime/sample:__pkg__",
    ],
    deps = [
        ":config",
        "//runtime/base",
        "//runtime/format",
        "//runtime/libc",
        "//runtime/store",
    ],
)

runtime_library(
    name = "config",
    srcs = ["config.cc"],
    hdrs = ["config.h"],
    visibility = [
        "//runtime/exec:__pkg__",
        "//tools/cli:__pkg__",
    ],
    deps = [
        "//runtime/base",
        "//runtime/format",
        "//runtime/libc",
        "//runtime/threads",
    ],
)

runtime_test(
    name = "config_test",
    deps = [":config"],
)
