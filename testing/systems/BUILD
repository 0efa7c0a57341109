load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")

package(default_testonly = True)

cc_binary(
    name = "libunknown_kernel.so",
    srcs = ["unknown_kernel.cc"],
    linkshared = True,
    visibility = [
        "//testing/hosts:__pkg__",
        "//testing/plugins:__pkg__",
    ],
)

cc_binary(
    name = "cut_calls_host",
    srcs = ["cut_calls_host.cc"],
    deps = ["//testing/plugins:scenario"],
)

cc_binary(
    name = "newer_calls_host",
    srcs = ["newer_calls_host.cc"],
    deps = ["//testing/plugins:scenario"],
)

cc_binary(
    name = "without_timers",
    srcs = ["without_timers.cc"],
)

cc_test(
    name = "systems_test",
    size = "medium",
    srcs = ["systems_test.cc"],
    data = [
        ":cut_calls_host",
        ":libunknown_kernel.so",
        ":newer_calls_host",
        ":without_timers",
        "//testing/plugins:lib/libplugin.so",
        "//testing/plugins:plugin_host",
    ],
    deps = ["//testing/support"],
)
