load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "accounting",
    srcs = [
        "load_and_exit.cc",
        "missed_threads.cc",
        "owed_time.cc",
    ],
    hdrs = [
        "cpu_balance.h",
        "load_and_exit.h",
        "missed_threads.h",
        "owed_time.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/exec:__pkg__",
        "//runtime/lifecycle:__pkg__",
        "//runtime/sources:__pkg__",
    ],
    deps = [
        "//runtime/base",
        "//runtime/format",
        "//runtime/libc",
        "//runtime/sample",
        "//runtime/session",
        "//runtime/settings",
        "//runtime/threads",
    ],
)
