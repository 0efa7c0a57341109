load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "durability_test",
    size = "medium",
    srcs = ["durability_test.cc"],
    copts = ["-O0"],
    data = ["profile.proto"] + glob(["released/*"]),
    deps = [
        "//runtime/store",
        "//testing/library:script",
        "//third_party:protobuf",
        "//tools/profile",
    ],
)
