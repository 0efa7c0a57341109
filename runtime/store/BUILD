load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "store",
    srcs = [
        "generation.cc",
        "kept_descriptor.cc",
        "ledger.cc",
        "profile_file.cc",
        "record_table.cc",
        "store.cc",
    ],
    hdrs = [
        "generation.h",
        "kept_descriptor.h",
        "ledger.h",
        "profile_file.h",
        "record_table.h",
        "store.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/profiler:__pkg__",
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
