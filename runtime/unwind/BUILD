load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "unwind",
    srcs = [
        "eh_frame.cc",
        "expression.cc",
        "libunwind_engine.cc",
        "module.cc",
        "rule_x86_64.cc",
        "site_cache.cc",
        "sites.cc",
        "unwinder.cc",
    ],
    hdrs = [
        "dwarf_reader.h",
        "eh_frame.h",
        "expression.h",
        "libunwind_engine.h",
        "memory.h",
        "module.h",
        "registers_x86_64.h",
        "rule_x86_64.h",
        "site_cache.h",
        "sites.h",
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
