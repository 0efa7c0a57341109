load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "fork_server",
    srcs = ["main.c"],
    deps = ["//:profrt"],
)

sh_test(
    name = "fork_server_test",
    size = "small",
    srcs = ["fork_server_test.sh"],
    data = [
        ":fork_server",
        "//tools/cli:profrt",
    ],
)
