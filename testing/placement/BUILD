load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")

package(default_testonly = True)

cc_binary(
    name = "narrow_forks",
    srcs = ["narrow_forks.cc"],
    deps = ["//testing/support:burn"],
)

cc_test(
    name = "placement_test",
    size = "small",
    srcs = ["placement_test.cc"],
    data = [":narrow_forks"],
    deps = [
        "//testing/support",
        "//third_party:elfutils",
    ],
)
