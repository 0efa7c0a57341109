load("//runtime:rules.bzl", "runtime_library")
load(":twins.bzl", "twins")

runtime_library(
    name = "arch",
    srcs = select({
        "//runtime:arm64": ["arm64/peek.h"],
        "//runtime:x86_64": [],
    }) + twins(
        "context.cc",
        "processor.h",
        "recovery.cc",
    ),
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
    srcs = twins("signal_frame.cc"),
    hdrs = ["signal_frame.h"],
    visibility = [
        "//runtime/signals:__pkg__",
        "//runtime/sources:__pkg__",
    ],
    deps = [":arch"],
)

runtime_library(
    name = "detour",
    srcs = twins(
        "detour.cc",
        "detour.h",
    ),
    hdrs = ["detour.h"],
    visibility = ["//hooks:__pkg__"],
)

runtime_library(
    name = "frames",
    srcs = [
        "code_bytes.cc",
        "code_bytes.h",
        "rule_kind.h",
        "term.cc",
        "term.h",
    ] + twins(
        "code_reader.cc",
        "code_reader.h",
        "instruction.cc",
        "instruction.h",
        "rule.cc",
        "rule.h",
        "stack_effects.cc",
        "stack_effects.h",
    ),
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
