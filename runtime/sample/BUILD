load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "sample",
    srcs = [
        "annotate.cc",
        "capture.cc",
        "capture.h",
        "code_locations.cc",
        "commit.cc",
        "program_path.cc",
        "sample_state.h",
        "sampler.cc",
        "script_name.cc",
        "script_name.h",
        "title.cc",
    ],
    hdrs = [
        "annotate.h",
        "code_locations.h",
        "commit.h",
        "program_path.h",
        "sampler.h",
        "title.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/accounting:__pkg__",
        "//runtime/lifecycle:__pkg__",
        "//runtime/load:__pkg__",
        "//runtime/restrictions:__pkg__",
        "//runtime/sources:__pkg__",
    ],
    deps = [
        "//runtime/base",
        "//runtime/clock",
        "//runtime/format",
        "//runtime/interpreters",
        "//runtime/libc",
        "//runtime/session",
        "//runtime/settings",
        "//runtime/store",
        "//runtime/threads",
        "//runtime/unwind",
    ],
)

runtime_test(
    name = "title_test",
    deps = [
        ":sample",
        "//tools/profile",
    ],
)
