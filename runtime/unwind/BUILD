load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "unwind",
    srcs = [
        "code_paths.cc",
        "inference.cc",
        "jit_frames.cc",
        "libunwind_engine.cc",
        "module.cc",
        "own_index.cc",
        "site_cache.cc",
        "sites.cc",
        "unwinder.cc",
    ] + select({
        "//runtime:arm64": ["link_guesser.cc"],
        "//runtime:x86_64": [
            "frame_record.cc",
            "guesser.cc",
        ],
    }),
    hdrs = [
        "caller.h",
        "code_paths.h",
        "frame_record.h",
        "guesser.h",
        "inference.h",
        "jit_frames.h",
        "libunwind_engine.h",
        "link_guesser.h",
        "module.h",
        "own_index.h",
        "site_cache.h",
        "sites.h",
        "unwinder.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/interpreters:__subpackages__",
        "//runtime/lifecycle:__pkg__",
        "//runtime/sample:__pkg__",
        "//runtime/session:__pkg__",
        "//testing:__subpackages__",
    ],
    deps = [
        ":tables",
        "//runtime/arch:frames",
        "//runtime/base",
        "//runtime/libc",
        "//third_party:absl_headers",
        "//third_party:libunwind_headers",
    ],
)

runtime_library(
    name = "tables",
    srcs = [
        "eh_frame.cc",
        "expression.cc",
    ],
    hdrs = [
        "dwarf_reader.h",
        "eh_frame.h",
        "expression.h",
        "memory.h",
    ],
    visibility = ["//runtime/arch:__pkg__"],
    deps = [
        "//runtime/arch",
        "//runtime/base",
    ],
)

runtime_test(
    name = "eh_frame_test",
    # Its tables name x86-64's registers.
    target_compatible_with = ["@platforms//cpu:x86_64"],
    deps = [
        ":unwind",
        "//testing/fuzz:eh_frame_target",
    ],
)
