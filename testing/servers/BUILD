load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "servers_test",
    size = "medium",
    srcs = ["servers_test.cc"],
    data = ["drive.py"],
    deps = ["//testing/support"],
)
