load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")

package(default_testonly = True)

[cc_binary(
    name = name,
    srcs = [name + ".cc"],
    linkopts = ["-pthread"],
    deps = ["//testing/support:burn"],
) for name in ("light", "phases")]

cc_test(
    name = "pause_test",
    size = "medium",
    srcs = ["pause_test.cc"],
    data = [
        ":light",
        ":phases",
        "//tools/cli:profrt",
    ],
    deps = ["//testing/support"],
)
