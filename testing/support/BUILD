load("@rules_cc//cc:defs.bzl", "cc_library")

package(
    default_testonly = True,
    default_visibility = [
        "//examples:__subpackages__",
        "//testing:__subpackages__",
    ],
)

cc_library(
    name = "support",
    srcs = ["run.cc"],
    hdrs = ["run.h"],
    data = ["//:libprofrt.so"],
    deps = [
        "//runtime/format",
        "//third_party:absl",
        "//third_party:gtest_main",
        "//tools/symbolize",
    ],
)

cc_library(
    name = "burn",
    hdrs = [
        "burn.h",
        "machine.h",
    ],
)

cc_library(
    name = "unseen_action",
    testonly = False,
    hdrs = [
        "machine.h",
        "unseen_action.h",
    ],
    visibility = [
        "//benchmarks:__pkg__",
        "//testing:__subpackages__",
    ],
)
