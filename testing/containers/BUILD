load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

package(default_testonly = True)

cc_library(
    name = "entry_point",
    srcs = ["entry_point.cc"],
    deps = ["//testing/support:burn"],
    alwayslink = True,
)

cc_binary(
    name = "server",
    deps = [":entry_point"],
)

cc_binary(
    name = "static_server",
    features = ["fully_static_link"],
    deps = [":entry_point"],
)

cc_binary(
    name = "go_like_server",
    srcs = ["go_note.cc"],
    deps = [":entry_point"],
)

cc_binary(
    name = "linked_server",
    deps = [
        ":entry_point",
        "//:profrt",
    ],
)

cc_library(
    name = "container",
    hdrs = ["container.h"],
    data = [
        ":go_like_server",
        ":linked_server",
        ":server",
        ":static_server",
        "//tools/cli:profrt",
    ],
    deps = ["//testing/support"],
)

[cc_test(
    name = name,
    size = "medium",
    srcs = [name + ".cc"],
    copts = ["-O0"],
    deps = [
        ":container",
        "//runtime/format",
        "//third_party:absl",
    ],
) for name in [
    "disks_test",
    "joining_test",
    "totals_test",
]]
