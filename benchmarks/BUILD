load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

cc_library(
    name = "shared",
    hdrs = [
        "handler_times.h",
        "median.h",
    ],
    visibility = ["//benchmarks/workloads:__pkg__"],
)

cc_binary(
    name = "libhandler_timer.so",
    srcs = ["handler_timer.cc"],
    linkshared = True,
    deps = [
        ":shared",
        "//testing/support:unseen_action",
    ],
)

cc_binary(
    name = "libempty_signal.so",
    srcs = ["empty_signal.cc"],
    linkshared = True,
)

# The driver is not what is timed, so it is compiled for a short build.
DRIVER_COPTS = ["-O0"]

cc_library(
    name = "results",
    srcs = ["results.cc"],
    hdrs = ["results.h"],
    copts = DRIVER_COPTS,
    deps = [
        ":shared",
        "//third_party:absl",
    ],
)

cc_binary(
    name = "benchmarks",
    srcs = [
        "files.cc",
        "files.h",
        "host_rows.cc",
        "interpreter_rows.cc",
        "main.cc",
        "process.cc",
        "process.h",
        "program_rows.cc",
        "rig.cc",
        "rig.h",
        "rows.h",
        "sample_rows.cc",
    ],
    copts = DRIVER_COPTS,
    data = [
        ":libempty_signal.so",
        ":libhandler_timer.so",
        "//:libprofrt.so",
        "//benchmarks/workloads:api",
        "//benchmarks/workloads:copied_scripts",
        "//benchmarks/workloads:plain",
    ],
    linkopts = ["-pthread"],
    deps = [
        ":results",
        ":shared",
        "//third_party:absl",
    ],
)

cc_test(
    name = "results_test",
    size = "small",
    srcs = ["results_test.cc"],
    copts = DRIVER_COPTS,
    deps = [
        ":results",
        "//third_party:gtest_main",
    ],
)

sh_test(
    name = "benchmarks_test",
    size = "medium",
    srcs = ["benchmarks_test.sh"],
    data = [":benchmarks"],
)
