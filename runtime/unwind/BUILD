load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "unwind",
    srcs = [
        "code_paths.cc",
        "code_reader_x86_64.cc",
        "eh_frame.cc",
        "expression.cc",
        "guesser.cc",
        "inference.cc",
        "instruction_x86_64.cc",
        "libunwind_engine.cc",
        "module.cc",
        "own_index.cc",
        "rule_x86_64.cc",
        "site_cache.cc",
        "sites.cc",
        "stack_effects_x86_64.cc",
        "unwinder.cc",
    ],
    hdrs = [
        "code_paths.h",
        "code_reader_x86_64.h",
        "dwarf_reader.h",
        "eh_frame.h",
        "expression.h",
        "guesser.h",
        "inference.h",
        "instruction_x86_64.h",
        "libunwind_engine.h",
        "memory.h",
        "module.h",
        "own_index.h",
        "registers_x86_64.h",
        "rule_x86_64.h",
        "site_cache.h",
        "sites.h",
        "stack_effects_x86_64.h",
        "unwinder.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime/profiler:__pkg__",
        "//testing:__subpackages__",
    ],
    deps = [
        "//runtime/base",
        "//third_party:absl_headers",
        "//third_party:libunwind_headers",
    ],
)

runtime_test(
    name = "eh_frame_test",
    deps = [
        ":unwind",
        "//testing/fuzz:eh_frame_target",
    ],
)
