load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "query",
    srcs = ["pipeline.cc"],
    hdrs = ["pipeline.h"],
    visibility = [
        "//tools/cli:__pkg__",
        "//tools/fleet:__pkg__",
    ],
    deps = [
        "//third_party:absl",
        "//tools/base",
        "//tools/profile",
        "//tools/symbolize",
    ],
)
