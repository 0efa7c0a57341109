load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "zygote",
    srcs = [
        "verdict.cc",
        "verdict.h",
        "zygote.cc",
    ],
    hdrs = ["zygote.h"],
    visibility = ["//runtime/api:__pkg__"],
    deps = [
        "//runtime/base",
        "//runtime/profiler",
    ],
)
