load("@rules_cc//cc:defs.bzl", "cc_library")
load("//runtime:rules.bzl", "RUNTIME_COPTS", "runtime_library")

exports_files(["placement.lds"])

alias(
    name = "exports.lds",
    actual = select({
        "//runtime:musl": "//runtime/libc:musl/exports.lds",
        "//conditions:default": ":glibc_exports.lds",
    }),
    visibility = ["//visibility:public"],
)

alias(
    name = "glibc_exports.lds",
    actual = select({
        "//runtime:arm64": "//runtime/libc:glibc/exports_arm64.lds",
        "//runtime:x86_64": "//runtime/libc:glibc/exports.lds",
    }),
)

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
        "//benchmarks:__pkg__",
        "//testing/faults:__pkg__",
    ],
    deps = [
        ":string_functions",
        "//runtime/accounting",
        "//runtime/api",
        "//runtime/arch:detour",
        "//runtime/base",
        "//runtime/clock",
        "//runtime/exec",
        "//runtime/libc",
        "//runtime/libc:imports",
        "//runtime/lifecycle",
        "//runtime/load",
        "//runtime/restrictions",
        "//runtime/sample",
        "//runtime/session",
        "//runtime/settings",
        "//runtime/signals",
        "//runtime/sources",
        "//runtime/store",
        "//runtime/threads",
        "//runtime/unwind",
    ],
    alwayslink = True,
)
