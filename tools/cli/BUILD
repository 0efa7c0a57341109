load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_library(
    name = "commands",
    srcs = [
        "child.cc",
        "child.h",
        "commands.cc",
        "keeping.cc",
        "keeping.h",
        "outside_tree.cc",
        "record.cc",
        "screen.cc",
        "screen.h",
        "top.cc",
    ],
    hdrs = [
        "commands.h",
        "outside_tree.h",
        "record.h",
        "top.h",
    ],
    visibility = ["//tools/bundle:__pkg__"],
    deps = [
        "//runtime/format",
        "//runtime/settings:config",
        "//runtime/exec:next_program",
        "//third_party:absl",
        "//third_party:elfutils",
        "//third_party:ncurses",
        "//tools/base",
        "//tools/profile",
        "//tools/query",
        "//tools/render",
        "//tools/render/page",
        "//tools/symbolize",
    ],
)

cc_library(
    name = "main",
    srcs = [
        "main.cc",
        "suggest.cc",
        "suggest.h",
    ],
    # Parsing options takes no time, and optimizing CLI11 takes long.
    copts = ["-O1"],
    visibility = ["//tools/bundle:__pkg__"],
    deps = [
        ":commands",
        "//third_party:absl",
        "//third_party:cli11",
        "//tools/base",
        "//tools/fleet:options",
        "//tools/profile",
        "//tools/query",
    ],
    alwayslink = True,
)

cc_binary(
    name = "profrt",
    data = [":profrt-fleet"],
    visibility = ["//visibility:public"],
    deps = [
        # do not sort
        "//third_party:static_libraries",
        ":main",
        "//tools/fleet:hand_over",
    ],
)

# The same program with `serve` and `push` in it.
cc_binary(
    name = "profrt-fleet",
    deps = [
        ":main",
        "//tools/fleet",
    ],
)

exports_files([
    "completion.bash",
    "profrt.1",
])
