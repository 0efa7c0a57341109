load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

HEADERS = [
    "demangle.h",
    "elf_file.h",
    "keeper.h",
    "kept_files.h",
    "symbolizer.h",
]

cc_library(
    name = "symbolize",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = HEADERS + ["*_test.cc"],
    ),
    hdrs = HEADERS,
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
        "//third_party:zstd",
        "//tools/base",
        "//tools/profile",
    ],
)

cc_test(
    name = "elf_file_test",
    size = "small",
    srcs = ["elf_file_test.cc"],
    deps = [
        ":symbolize",
        "//third_party:gtest_main",
    ],
)

cc_binary(
    name = "libc.so.99",
    testonly = True,
    srcs = ["test_libc.c"],
    copts = ["-O2"],
    linkopts = [
        "-s",
        "-Wl,-Bsymbolic",
    ],
    linkshared = True,
)

cc_test(
    name = "machine_code_test",
    size = "small",
    srcs = [
        "cancellation_test.cc",
        "linker_stubs_test.cc",
    ],
    data = [":libc.so.99"],
    deps = [
        ":symbolize",
        "//third_party:gtest_main",
    ],
)
