load("//runtime:rules.bzl", "runtime_library")

exports_files([
    "layouts.inc",
    "offsets.c",
])

runtime_library(
    name = "ruby",
    srcs = [
        "frames.cc",
        "frames.h",
        "heap.h",
        "layout.h",
        "layouts.inc",
        "names.cc",
        "names.h",
        "prefetch.cc",
        "prefetch.h",
        "reader.cc",
    ],
    hdrs = ["reader.h"],
    visibility = ["//runtime/interpreters:__pkg__"],
    deps = [
        "//runtime/arch",
        "//runtime/base",
        "//runtime/interpreters:language",
        "//runtime/interpreters/search:thread_local_word",
        "//runtime/unwind",
    ],
)
