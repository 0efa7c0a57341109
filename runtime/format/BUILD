load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//runtime:copts.bzl", "RUNTIME_COPTS")

cc_library(
    name = "format",
    srcs = ["blank.cc"],
    hdrs = [
        "blank.h",
        "layout.h",
        "wire.h",
    ],
    copts = RUNTIME_COPTS,
    visibility = [
        "//runtime:__subpackages__",
        "//testing:__subpackages__",
        "//tools:__subpackages__",
    ],
)

cc_test(
    name = "wire_test",
    size = "small",
    srcs = ["wire_test.cc"],
    tags = ["sanitize"],
    deps = [
        ":format",
        "//third_party:gtest_main",
    ],
)
