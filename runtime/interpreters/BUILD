load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//runtime:rules.bzl", "runtime_library", "runtime_test")

exports_files(["offsets_row.h"])

# What a language's reader is written against.
runtime_library(
    name = "language",
    srcs = [
        "interpreter_module.cc",
        "source_stack.cc",
    ],
    hdrs = [
        "interpreter_module.h",
        "language.h",
        "source_stack.h",
    ],
    visibility = ["//runtime/interpreters:__subpackages__"],
    deps = [
        "//runtime/base",
        "//runtime/format",
        "//runtime/libc",
        "//runtime/unwind",
        "//third_party:absl_headers",
    ],
)

runtime_library(
    name = "interpreters",
    srcs = [
        "interpreters.cc",
        "loaded_interpreter.cc",
        "loaded_interpreter.h",
    ],
    hdrs = ["interpreters.h"],
    visibility = ["//runtime/sample:__pkg__"],
    deps = [
        ":language",
        "//runtime/base",
        "//runtime/format",
        "//runtime/interpreters/php",
        "//runtime/interpreters/python",
        "//runtime/interpreters/ruby",
        "//runtime/signals",
        "//runtime/unwind",
        "//third_party:absl_headers",
    ],
)

runtime_test(
    name = "source_stack_test",
    deps = [":language"],
)

cc_binary(
    name = "libtest_plugin.so",
    testonly = True,
    srcs = ["test_plugin.c"],
    linkshared = True,
)

runtime_test(
    name = "interpreter_module_test",
    data = [":libtest_plugin.so"],
    deps = [":language"],
)
