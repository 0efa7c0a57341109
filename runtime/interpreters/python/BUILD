load("//runtime:rules.bzl", "runtime_library", "runtime_test")

exports_files([
    "layouts.inc",
    "offsets.c",
])

runtime_library(
    name = "python",
    srcs = [
        "frames.cc",
        "frames.h",
        "greenlets.cc",
        "greenlets.h",
        "layout.h",
        "layouts.inc",
        "line_table.cc",
        "reader.cc",
        "runtime.cc",
        "runtime.h",
        "string_object.cc",
        "string_object.h",
        "thread_states.cc",
        "thread_states.h",
    ],
    hdrs = [
        "line_table.h",
        "reader.h",
    ],
    visibility = ["//runtime/interpreters:__pkg__"],
    deps = [
        "//runtime/base",
        "//runtime/interpreters:language",
        "//runtime/libc",
    ],
)

runtime_test(
    name = "line_table_test",
    deps = [":python"],
)
