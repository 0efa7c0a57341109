load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "zygote",
    srcs = [
        "child_report.cc",
        "child_report.h",
        "zygote.cc",
    ],
    hdrs = ["zygote.h"],
    visibility = ["//runtime/api:__pkg__"],
    deps = [
        "//runtime/base",
        "//runtime/libc",
        "//runtime/lifecycle",
        "//runtime/threads",
    ],
)
