load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//benchmarks:__pkg__"])

cc_library(
    name = "workload",
    srcs = ["workload.cc"],
    hdrs = ["workload.h"],
    linkopts = ["-pthread"],
    deps = ["//benchmarks:shared"],
)

# Knows no profiler, so it treats all alike.
cc_binary(
    name = "plain",
    srcs = [
        "hooked_calls.cc",
        "lifetimes.cc",
        "stacks.cc",
        "stacks.h",
    ],
    copts = ["-fomit-frame-pointer"],
    deps = [
        ":workload",
        "//benchmarks:shared",
    ],
)

cc_binary(
    name = "api",
    srcs = ["api.cc"],
    deps = [
        ":workload",
        "//:profrt",
    ],
)

SCRIPTS = glob([
    "new_stacks.py",
    "pauses.*",
    "orders.py",
])

# Beside the programs, where the driver looks.
genrule(
    name = "copied_scripts",
    srcs = SCRIPTS,
    outs = ["scripts/" + name for name in SCRIPTS],
    cmd = "cp $(SRCS) $(RULEDIR)/scripts",
)
