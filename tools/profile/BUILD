load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "profile",
    srcs = [
        "coverage.cc",
        "decode.cc",
        "destination.cc",
        "encode.cc",
        "gzip.cc",
        "input_file.cc",
        "mapping_guard.cc",
        "merge.cc",
        "pprof_fields.h",
        "profile.cc",
        "read.cc",
        "roles.cc",
        "run_progress.cc",
        "select.cc",
        "snapshot.cc",
        "text.cc",
        "window.cc",
    ],
    hdrs = [
        "coverage.h",
        "decode.h",
        "destination.h",
        "encode.h",
        "gzip.h",
        "input_file.h",
        "mapping_guard.h",
        "merge.h",
        "profile.h",
        "read.h",
        "roles.h",
        "run_progress.h",
        "select.h",
        "snapshot.h",
        "status.h",
        "text.h",
        "window.h",
    ],
    visibility = [
        "//benchmarks:__subpackages__",
        "//testing:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//runtime/format",
        "//third_party:absl",
        "//third_party:libdeflate",
        "//third_party:protozero",
        "//third_party:rapidjson",
        "//third_party:re2",
    ],
)

cc_library(
    name = "fake_run",
    testonly = True,
    srcs = ["fake_run.cc"],
    hdrs = ["fake_run.h"],
    visibility = ["//tools:__subpackages__"],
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
