load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "format",
    srcs = [
        "blank.cc",
        "ledger_table.cc",
    ],
    hdrs = [
        "blank.h",
        "header.h",
        "layout.h",
        "ledger_table.h",
        "rings.h",
        "unsampled.h",
        "vocabulary.h",
        "wire.h",
    ],
    visibility = [
        "//runtime:__subpackages__",
        "//testing:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = ["//third_party:absl_headers"],
)

runtime_test(
    name = "layout_test",
    deps = [":format"],
)

runtime_test(
    name = "ledger_table_test",
    deps = [":format"],
)

runtime_test(
    name = "wire_test",
    deps = [":format"],
)
