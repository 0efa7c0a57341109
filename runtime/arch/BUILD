load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "arch",
    srcs = [
        "x86_64/context.cc",
        "x86_64/processor.h",
        "x86_64/recovery.cc",
    ],
    hdrs = [
        "context.h",
        "processor.h",
        "recovery.h",
        "registers.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime:__subpackages__",
    ],
)

runtime_library(
    name = "signal_frame",
    srcs = ["x86_64/signal_frame.cc"],
    hdrs = ["signal_frame.h"],
    visibility = [
        "//runtime/signals:__pkg__",
        "//runtime/sources:__pkg__",
    ],
    deps = [":arch"],
)

runtime_library(
    name = "detour",
    srcs = [
        "x86_64/detour.cc",
        "x86_64/detour.h",
    ],
    hdrs = ["detour.h"],
    visibility = ["//hooks:__pkg__"],
)

runtime_library(
    name = "frames",
    srcs = [
        "x86_64/code_reader.cc",
        "x86_64/code_reader.h",
        "x86_64/instruction.cc",
        "x86_64/instruction.h",
        "x86_64/rule.cc",
        "x86_64/rule.h",
        "x86_64/stack_effects.cc",
        "x86_64/stack_effects.h",
    ],
    hdrs = [
        "frame_rule.h",
        "machine_code.h",
    ],
    visibility = ["//runtime/unwind:__pkg__"],
    deps = [
        ":arch",
        "//runtime/unwind:tables",
    ],
)
