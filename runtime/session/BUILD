load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "session",
    srcs = [
        "file_use.cc",
        "hooking.cc",
        "session.cc",
    ],
    hdrs = [
        "file_use.h",
        "hooking.h",
        "session.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/accounting:__pkg__",
        "//runtime/api:__pkg__",
        "//runtime/exec:__pkg__",
        "//runtime/interpreters:__subpackages__",
        "//runtime/lifecycle:__pkg__",
        "//runtime/load:__pkg__",
        "//runtime/restrictions:__pkg__",
        "//runtime/sample:__pkg__",
        "//runtime/sources:__pkg__",
    ],
    deps = [
        "//runtime/base",
        "//runtime/signals",
        "//runtime/store",
        "//runtime/unwind",
    ],
)
