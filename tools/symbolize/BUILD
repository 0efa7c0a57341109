load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "symbolize",
    srcs = [
        "debug_files.cc",
        "debug_files.h",
        "debug_info.cc",
        "debug_info.h",
        "demangle.cc",
        "elf_file.cc",
        "frame.h",
        "generated_code.cc",
        "module.cc",
        "module.h",
        "range_index.h",
        "symbol_table.cc",
        "symbol_table.h",
        "symbolizer.cc",
    ],
    hdrs = [
        "demangle.h",
        "elf_file.h",
        "generated_code.h",
        "symbolizer.h",
    ],
    linkopts = ["-pthread"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//testing:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//third_party:absl",
        "//third_party:elfutils",
        "//third_party:libdeflate",
        "//third_party:libiberty",
        "//third_party:lzma",
        "//tools/profile",
    ],
)
