load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "render",
    srcs = [
        "chart.cc",
        "chart.h",
        "comparable.cc",
        "comparable.h",
        "coverage_text.cc",
        "diff.cc",
        "export.cc",
        "fault_text.cc",
        "fault_text.h",
        "firefox.cc",
        "fit.cc",
        "idle_threads.cc",
        "named_stacks.cc",
        "naming_hints.cc",
        "noise.cc",
        "report.cc",
        "report_json.cc",
        "report_tables.cc",
        "report_tables.h",
        "sorted_stacks.cc",
        "sorted_stacks.h",
        "summary.cc",
        "table.cc",
    ],
    hdrs = [
        "coverage_text.h",
        "diff.h",
        "export.h",
        "firefox.h",
        "fit.h",
        "idle_threads.h",
        "json.h",
        "named_stacks.h",
        "naming_hints.h",
        "noise.h",
        "report.h",
        "summary.h",
        "table.h",
    ],
    visibility = [
        "//testing/tool:__pkg__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//third_party:absl",
        "//third_party:rapidjson",
        "//third_party:re2",
        "//tools/base",
        "//tools/profile",
    ],
)

cc_test(
    name = "coverage_text_test",
    size = "small",
    srcs = ["coverage_text_test.cc"],
    copts = ["-O0"],
    deps = [
        ":render",
        "//third_party:gtest_main",
    ],
)

[cc_test(
    name = name,
    size = "small",
    srcs = [
        name + ".cc",
        "made_up_run.h",
    ],
    copts = ["-O0"],
    deps = [
        ":render",
        "//third_party:gtest_main",
        "//tools/profile",
    ],
) for name in [
    "diff_test",
    "report_test",
]]
