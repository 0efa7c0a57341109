load("//runtime:rules.bzl", "runtime_library", "runtime_test")

runtime_library(
    name = "placement",
    hdrs = ["placement.h"],
    visibility = ["//runtime/format:__pkg__"],
)

runtime_library(
    name = "base",
    srcs = [
        "bpf.cc",
        "files.cc",
        "guard.cc",
        "sandbox.cc",
        "syscall.cc",
        "text.cc",
    ],
    hdrs = [
        "address_range.h",
        "bpf.h",
        "files.h",
        "gate.h",
        "guard.h",
        "hash.h",
        "kept_text.h",
        "result.h",
        "sandbox.h",
        "syscall.h",
        "text.h",
    ],
    visibility = [
        "//hooks:__pkg__",
        "//runtime:__subpackages__",
        "//testing/faults:__pkg__",
    ],
    deps = [
        ":placement",
        "//runtime/arch",
        "//third_party:absl_headers",
    ],
)

runtime_test(
    name = "base_test",
    deps = [":base"],
)

runtime_test(
    name = "guard_test",
    deps = [":base"],
)
