load("//runtime:rules.bzl", "runtime_library")

exports_files([
    "glibc/exports.lds",
    "glibc/exports_arm64.lds",
    "musl/exports.lds",
])

runtime_library(
    name = "imports",
    srcs = ["imports.cc"],
    visibility = ["//hooks:__pkg__"],
    deps = [":libc"],
    alwayslink = True,
)

runtime_library(
    name = "libc",
    srcs = [
        "link_maps.cc",
        "link_maps.h",
        "loaded_elf.cc",
        "symbols.cc",
        "thread_locals.cc",
        "threads.cc",
    ] + select({
        "//runtime:musl": glob(["musl/*.cc"]),
        "//conditions:default": glob(["glibc/*.cc"]),
    }),
    hdrs = [
        "copies.h",
        "functions.h",
        "loaded_elf.h",
        "modules.h",
        "program.h",
        "signals.h",
        "stdio_calls.h",
        "symbols.h",
        "thread_locals.h",
        "threads.h",
    ] + glob(["*/*.h"]),
    visibility = [
        "//hooks:__pkg__",
        "//runtime:__subpackages__",
    ],
    deps = [
        "//runtime/base",
        "//third_party:absl_headers",
    ],
)
