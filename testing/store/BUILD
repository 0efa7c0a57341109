load("@rules_cc//cc:defs.bzl", "cc_test")

exports_files(
    ["released/version_1_pushed.tar.gz"],
    visibility = ["//testing/fleet:__pkg__"],
)

cc_test(
    name = "durability_test",
    size = "medium",
    srcs = [
        "durability_test.cc",
        "killing.h",
    ],
    copts = ["-O0"],
    data = ["profile.proto"] + glob(["released/*"]),
    deps = [
        "//runtime/store",
        "//testing/library:script",
        "//third_party:protobuf",
        "//tools/profile",
    ],
)

cc_test(
    name = "timeline_test",
    size = "medium",
    srcs = [
        "killing.h",
        "timeline_test.cc",
    ],
    copts = ["-O0"],
    deps = [
        "//runtime/store",
        "//testing/library:script",
        "//testing/support:burn",
        "//tools/fleet:recycler",
        "//tools/profile",
    ],
)
