load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

package(default_testonly = True)

cc_binary(
    name = "script_host",
    srcs = ["script_host.cc"],
    deps = [
        "//:profrt",
        "//testing/support:burn",
    ],
)

cc_library(
    name = "script",
    hdrs = ["script.h"],
    data = [":script_host"],
    visibility = ["//testing:__subpackages__"],
    deps = ["//testing/support"],
)

cc_test(
    name = "library_test",
    size = "medium",
    srcs = ["library_test.cc"],
    copts = ["-O0"],
    data = [
        "exports.txt",
    ],
    deps = [
        ":script",
        "//runtime/format",
    ],
)
