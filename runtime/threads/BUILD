load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "threads",
    srcs = [
        "labels.cc",
        "thread.cc",
    ],
    hdrs = [
        "constructors.h",
        "fork_safe_lock.h",
        "labels.h",
        "registry.h",
        "thread.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime:__subpackages__",
    ],
    deps = [
        "//runtime/base",
        "//runtime/format",
    ],
)

runtime_test(
    name = "threads_test",
    deps = [":threads"],
)
