load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")

package(default_testonly = True)

[cc_binary(
    name = name,
    srcs = ["skew_host.cc"],
    deps = deps + ["//testing/support:burn"],
) for name, deps in {
    "skew_host": [],
    "skew_host_linked": ["//:profrt"],
}.items()]

cc_test(
    name = "fork_skew_test",
    size = "medium",
    srcs = ["fork_skew_test.cc"],
    data = [
        ":skew_host",
        ":skew_host_linked",
    ],
    deps = ["//testing/support"],
)
