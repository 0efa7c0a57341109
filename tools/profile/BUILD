load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "profile",
    srcs = [
        "decode.cc",
        "encode.cc",
        "gzip.cc",
        "input_file.cc",
        "merge.cc",
        "pprof_fields.h",
        "profile.cc",
        "read.cc",
        "run_progress.cc",
        "snapshot.cc",
        "window.cc",
    ],
    hdrs = [
        "decode.h",
        "encode.h",
        "gzip.h",
        "input_file.h",
        "merge.h",
        "profile.h",
        "read.h",
        "run_progress.h",
        "snapshot.h",
        "status.h",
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
    ],
)
