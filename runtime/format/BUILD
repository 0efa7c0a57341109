load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "format",
    srcs = [
        "blank.cc",
        "ledger_table.cc",
    ],
    hdrs = [
        "blank.h",
        "layout.h",
        "ledger_table.h",
        "unsampled.h",
        "wire.h",
    ],
    visibility = [
        "//runtime:__subpackages__",
        "//testing:__subpackages__",
        "//tools:__subpackages__",
    ],
)

runtime_test(
    name = "ledger_table_test",
    deps = [":format"],
)

runtime_test(
    name = "wire_test",
    deps = [":format"],
)
