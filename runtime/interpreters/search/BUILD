load("//runtime:rules.bzl", "runtime_library")

runtime_library(
    name = "thread_local_word",
    hdrs = ["thread_local_word.h"],
    visibility = ["//runtime/interpreters:__subpackages__"],
    deps = [
        "//runtime/base",
        "//runtime/interpreters:language",
    ],
)
