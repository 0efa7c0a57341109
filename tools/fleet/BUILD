load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = [
    "//tools/bundle:__pkg__",
    "//tools/cli:__pkg__",
])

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

cc_library(
    name = "recycler",
    srcs = [
        "collector_lock.cc",
        "recycler.cc",
    ],
    hdrs = [
        "collector_lock.h",
        "recycler.h",
    ],
    copts = ["-O1"],
    visibility = ["//testing/store:__pkg__"],
    deps = [
        "//runtime/format",
        "//third_party:absl",
        "//tools/base",
        "//tools/profile",
    ],
)

PARTS = [
    "address",
    "backlog",
    "coarsen",
    "collector",
    "daemon",
    "ingest_client",
    "live_windows",
    "metrics",
    "outbox",
    "push_state",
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
        ":recycler",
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
