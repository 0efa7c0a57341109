load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "load",
    srcs = ["load.cc"],
    hdrs = ["load.h"],
    visibility = ["//hooks:__pkg__"],
    deps = [
        "//runtime/exec",
        "//runtime/lifecycle",
        "//runtime/sample",
        "//runtime/session",
        "//runtime/settings",
        "//runtime/signals",
        "//runtime/sources",
        "//runtime/store",
    ],
)
