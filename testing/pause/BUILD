load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")

package(default_testonly = True)

cc_binary(
    name = "phases",
    srcs = ["phases.cc"],
    linkopts = ["-pthread"],
    deps = ["//testing/support:burn"],
)

cc_test(
    name = "pause_test",
    size = "medium",
    srcs = ["pause_test.cc"],
    data = [
        ":phases",
        "//tools/cli:profrt",
    ],
    deps = ["//testing/support"],
)
