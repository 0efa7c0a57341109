load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "threads",
    srcs = ["labels.cc"],
    hdrs = [
        "constructors.h",
        "labels.h",
        "registry.h",
    ],
    visibility = ["//runtime/profiler:__pkg__"],
    deps = [
        "//runtime/base",
        "//runtime/format",
    ],
)

runtime_test(
    name = "threads_test",
    deps = [":threads"],
)
