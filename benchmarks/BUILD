load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("//runtime:rules.bzl", "profrt_shared_library", "runtime_library")

cc_library(
    name = "shared",
    hdrs = [
        "handler_times.h",
        "median.h",
        "recorder.h",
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

# The functions that half_timed.cc stands in for. If a signature changes, the link fails.
WRAPPED = {
    "COUNT_AT": "_ZN6profrt7CountAtERKNS_5StoreERKNS_10GenerationEjNS_6format8CountersERKNS_8OccasionE",
    "PREFETCH_TIMELINE": "_ZN6profrt16PrefetchTimelineERKNS_5StoreE",
    "PREFETCH_TIME_OF_DAY": "_ZN6profrt17PrefetchTimeOfDayEv",
    "TAKE_SIGNAL": "_ZN6profrt10TakeSignalEiRK9siginfo_tR10ucontext_t",
    "TIME_OF_DAY": "_ZN6profrt11TimeOfDayNsEv",
}

runtime_library(
    name = "half_timed",
    srcs = ["half_timed.cc"],
    local_defines = ['%s=\\"%s\\"' % pair for pair in WRAPPED.items()],
    deps = ["//runtime/store"],
    alwayslink = True,
)

profrt_shared_library(
    name = "libprofrt_half_timed.so",
    # Without the second option, a function that is only called through its wrapper is left out.
    linkopts = ["-Wl,--wrap={0},--undefined={0}".format(symbol) for symbol in WRAPPED.values()],
    deps = [":half_timed"],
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
        "recorder_rows.cc",
        "rig.cc",
        "rig.h",
        "rows.h",
        "sample_rows.cc",
        "tool_rows.cc",
        "turns.cc",
        "turns.h",
    ],
    copts = DRIVER_COPTS,
    data = [
        ":libempty_signal.so",
        ":libhandler_timer.so",
        ":libprofrt_half_timed.so",
        "//:libprofrt.so",
        "//benchmarks/workloads:api",
        "//benchmarks/workloads:copied_scripts",
        "//benchmarks/workloads:plain",
        "//tools/cli:profrt",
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
