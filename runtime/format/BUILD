load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "format",
    srcs = [
        "blank.cc",
        "cpu_reports.cc",
    ],
    hdrs = [
        "blank.h",
        "header.h",
        "layout.h",
        "cpu_reports.h",
        "rings.h",
        "thresholds.h",
        "vocabulary.h",
        "wire.h",
    ],
    visibility = [
        "//runtime:__subpackages__",
        "//testing:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//runtime/base:placement",
        "//third_party:absl_headers",
    ],
)

runtime_test(
    name = "layout_test",
    deps = [":format"],
)

runtime_test(
    name = "cpu_reports_test",
    deps = [":format"],
)

runtime_test(
    name = "wire_test",
    deps = [":format"],
)

runtime_test(
    name = "rings_test",
    deps = [":format"],
)
