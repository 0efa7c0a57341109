load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "signals",
    srcs = [
        "descriptors.cc",
        "faults.cc",
        "held_samples.cc",
        "host_signals.cc",
        "interrupted_call.cc",
        "kernel_traits.cc",
        "repeated_call.cc",
        "reserved_queue.cc",
        "stacks.cc",
    ],
    hdrs = [
        "action_cell.h",
        "descriptors.h",
        "faults.h",
        "held_samples.h",
        "host_signals.h",
        "interrupted_call.h",
        "kernel_traits.h",
        "repeated_call.h",
        "reserved_queue.h",
        "stacks.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/api:__pkg__",
        "//runtime/exec:__pkg__",
        "//runtime/interpreters:__subpackages__",
        "//runtime/lifecycle:__pkg__",
        "//runtime/load:__pkg__",
        "//runtime/restrictions:__pkg__",
        "//runtime/session:__pkg__",
        "//runtime/sources:__pkg__",
    ],
    deps = [
        ":action_mapping",
        "//runtime/arch:signal_frame",
        "//runtime/arch/gvisor",
        "//runtime/base",
        "//runtime/libc",
        "//third_party:absl_headers",
    ],
)

runtime_library(
    name = "action_mapping",
    srcs = ["action_mapping.cc"],
    hdrs = ["action_mapping.h"],
    deps = [
        "//runtime/arch:signal_frame",
        "//runtime/libc",
    ],
)

runtime_test(
    name = "action_mapping_test",
    deps = [":action_mapping"],
)
