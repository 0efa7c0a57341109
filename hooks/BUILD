load("@rules_cc//cc:defs.bzl", "cc_library")
load("//runtime:rules.bzl", "RUNTIME_COPTS", "runtime_library")

exports_files([
    "exports.lds",
    "fork_path.lds",
])

cc_library(
    name = "string_functions",
    srcs = ["string_functions.cc"],
    # Or the compiler would turn each loop into a call to the function that it is in.
    copts = RUNTIME_COPTS + ["-ffreestanding"],
    alwayslink = True,
)

runtime_library(
    name = "hooks",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["string_functions.cc"],
    ),
    visibility = [
        "//:__pkg__",
        "//testing/faults:__pkg__",
    ],
    deps = [
        ":string_functions",
        "//runtime/api",
        "//runtime/base",
        "//runtime/clock",
        "//runtime/loader",
        "//runtime/profiler",
        "//runtime/signals",
        "//runtime/store",
        "//runtime/unwind",
    ],
    alwayslink = True,
)
