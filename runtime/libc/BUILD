load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "libc",
    srcs = [
        "glibc/copies.cc",
        "glibc/modules.cc",
        "glibc/signals.cc",
        "glibc/symbols.cc",
        "glibc/thread_locals.cc",
        "glibc/threads.cc",
        "loaded_elf.cc",
    ],
    hdrs = [
        "copies.h",
        "loaded_elf.h",
        "modules.h",
        "signals.h",
        "symbols.h",
        "thread_locals.h",
        "threads.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime:__subpackages__",
    ],
    deps = [
        "//runtime/base",
        "//third_party:absl_headers",
    ],
)
