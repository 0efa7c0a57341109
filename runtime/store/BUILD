load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "store",
    srcs = [
        "generation.cc",
        "kept_descriptor.cc",
        "cpu_reporter.cc",
        "profile_file.cc",
        "record_table.cc",
        "shared_file.cc",
        "store.cc",
        "timeline.cc",
    ],
    hdrs = [
        "generation.h",
        "kept_descriptor.h",
        "cpu_reporter.h",
        "profile_file.h",
        "record_table.h",
        "shared_file.h",
        "store.h",
        "timeline.h",
    ],
    visibility = [
        "//benchmarks:__pkg__",
        "//hooks:__pkg__",
        "//runtime:__subpackages__",
        "//testing:__subpackages__",
    ],
    deps = [
        "//runtime/base",
        "//runtime/format",
    ],
)

runtime_test(
    name = "store_test",
    deps = [
        ":store",
        "//testing/fuzz:store_target",
    ],
)
