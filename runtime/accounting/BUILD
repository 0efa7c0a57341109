load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "accounting",
    srcs = [
        "fault_count.cc",
        "load_and_exit.cc",
        "missed_threads.cc",
        "owed_time.cc",
    ],
    hdrs = [
        "fault_count.h",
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
        ":cpu_balance",
        ":fault_tally",
        "//runtime/base",
        "//runtime/clock",
        "//runtime/format",
        "//runtime/libc",
        "//runtime/sample",
        "//runtime/session",
        "//runtime/settings",
        "//runtime/threads",
    ],
)

runtime_library(
    name = "cpu_balance",
    hdrs = ["cpu_balance.h"],
    deps = ["//runtime/base"],
)

runtime_test(
    name = "cpu_balance_test",
    deps = [":cpu_balance"],
)

runtime_library(
    name = "fault_tally",
    hdrs = ["fault_tally.h"],
)

runtime_test(
    name = "fault_tally_test",
    deps = [":fault_tally"],
)
