load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/cli:__pkg__"])

cc_library(
    name = "options",
    hdrs = ["options.h"],
    deps = ["//tools/query"],
)

cc_library(
    name = "hand_over",
    srcs = ["hand_over.cc"],
    deps = [":options"],
    alwayslink = True,
)

PARTS = [
    "address",
    "backlog",
    "coarsen",
    "collector",
    "collector_lock",
    "daemon",
    "ingest_client",
    "live_windows",
    "metrics",
    "outbox",
    "push_state",
    "recycler",
    "series",
]

cc_library(
    name = "parts",
    srcs = [part + ".cc" for part in PARTS],
    hdrs = [part + ".h" for part in PARTS],
    # The time goes to the libraries that these call.
    copts = ["-O1"],
    deps = [
        ":options",
        "//runtime/format",
        "//third_party:absl",
        "//third_party:curl",
        "//third_party:protozero",
        "//tools/base",
        "//tools/profile",
        "//tools/query",
    ],
)

cc_library(
    name = "fleet",
    srcs = [
        "push.cc",
        "serve.cc",
    ],
    copts = ["-O1"],
    deps = [
        ":parts",
        "//third_party:httplib",
        "//tools/render/page",
    ],
    alwayslink = True,
)

cc_test(
    name = "fleet_test",
    size = "small",
    srcs = ["fleet_test.cc"],
    copts = ["-O0"],
    deps = [
        ":parts",
        "//third_party:gtest_main",
        "//tools/profile:fake_run",
    ],
)
