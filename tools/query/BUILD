load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "query",
    srcs = [
        "interpreter_frames.cc",
        "interpreter_frames.h",
        "namesakes.cc",
        "namesakes.h",
        "nothing_selected.cc",
        "nothing_selected.h",
        "pipeline.cc",
        "stack_edits.cc",
        "stack_edits.h",
    ],
    hdrs = ["pipeline.h"],
    visibility = [
        "//tools/cli:__pkg__",
        "//tools/fleet:__pkg__",
    ],
    deps = [
        "//third_party:absl",
        "//third_party:re2",
        "//tools/base",
        "//tools/profile",
        "//tools/symbolize",
    ],
)
