load("@rules_cc//cc:defs.bzl", "cc_library")
load("//runtime:rules.bzl", "runtime_library")

filegroup(
    name = "header_files",
    srcs = glob(["include/profrt/*"]),
    visibility = ["//visibility:public"],
)

cc_library(
    name = "headers",
    hdrs = [":header_files"],
    includes = ["include"],
    visibility = ["//:__pkg__"],
)

runtime_library(
    name = "api",
    srcs = [
        "api.cc",
        "gperftools.cc",
    ],
    hdrs = [
        "export.h",
        "gperftools.h",
    ],
    visibility = ["//hooks:__pkg__"],
    deps = [
        ":headers",
        "//runtime/libc",
        "//runtime/lifecycle",
        "//runtime/session",
        "//runtime/settings",
        "//runtime/signals",
        "//runtime/zygote",
    ],
    alwayslink = True,
)
