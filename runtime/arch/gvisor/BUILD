load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "gvisor",
    srcs = ["patched_calls.cc"],
    hdrs = ["patched_calls.h"],
    visibility = ["//runtime/signals:__pkg__"],
    deps = ["//runtime/arch"],
)
