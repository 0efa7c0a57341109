load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "exec",
    srcs = [
        "handover.cc",
        "spawn_turn.h",
    ],
    hdrs = ["handover.h"],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/load:__pkg__",
    ],
    deps = [
        ":next_program",
        "//runtime/accounting",
        "//runtime/base",
        "//runtime/format",
        "//runtime/lifecycle",
        "//runtime/session",
        "//runtime/settings",
        "//runtime/store",
        "//runtime/threads",
    ],
)

runtime_library(
    name = "next_program",
    srcs = ["next_program.cc"],
    hdrs = ["next_program.h"],
    visibility = ["//tools/cli:__pkg__"],
    deps = [
        "//runtime/base",
        "//runtime/settings:config",
    ],
)
