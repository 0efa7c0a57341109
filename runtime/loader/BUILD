load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "loader",
    srcs = [
        "libc_copies.cc",
        "loaded_elf.cc",
    ],
    hdrs = [
        "libc_copies.h",
        "loaded_elf.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/profiler:__pkg__",
    ],
    deps = [
        "//runtime/base",
        "//third_party:absl_headers",
    ],
)
