load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

PARTS = [
    "bookmark",
    "caveats",
    "coverage",
    "decode",
    "encode",
    "facts",
    "file_view",
    "forgotten_pauses",
    "gzip",
    "merge",
    "pause",
    "profile",
    "read",
    "ring_copy",
    "roles",
    "run_file",
    "run_progress",
    "select",
    "snapshot",
    "span",
    "span_set",
    "states",
    "time_text",
    "timeline",
    "timeline_codec",
    "version1",
    "window",
]

cc_library(
    name = "profile",
    srcs = [part + ".cc" for part in PARTS] + ["pprof_fields.h"],
    hdrs = [part + ".h" for part in PARTS] + ["frames.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//runtime/sample:__pkg__",  # For a test.
        "//testing:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//runtime/format",
        "//third_party:absl",
        "//third_party:libdeflate",
        "//third_party:protozero",
        "//third_party:re2",
        "//tools/base",
    ],
)

cc_library(
    name = "fake_run",
    testonly = True,
    srcs = ["fake_run.cc"],
    hdrs = ["fake_run.h"],
    visibility = [
        "//testing/tool:__pkg__",
        "//tools:__subpackages__",
    ],
    deps = ["//runtime/format"],
)

cc_test(
    name = "profile_test",
    size = "small",
    srcs = ["profile_test.cc"],
    copts = ["-O0"],
    tags = ["sanitize"],
    deps = [
        ":fake_run",
        ":profile",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "span_test",
    size = "small",
    srcs = ["span_test.cc"],
    copts = ["-O0"],
    tags = ["sanitize"],
    deps = [
        ":profile",
        "//third_party:gtest_main",
    ],
)
