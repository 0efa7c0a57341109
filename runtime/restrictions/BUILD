load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "restrictions",
    srcs = [
        "confinement.cc",
        "memory_lock.cc",
    ],
    hdrs = [
        "confinement.h",
        "memory_lock.h",
    ],
    visibility = ["//hooks:__pkg__"],
    deps = [
        "//runtime/base",
        "//runtime/lifecycle",
        "//runtime/sample",
        "//runtime/session",
        "//runtime/signals",
        "//runtime/sources",
    ],
)
