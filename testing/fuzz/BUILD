load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_testonly = True)

# Unit tests feed these seeded bytes. The fuzzers link only with the options in fuzz.sh.
TARGETS = {
    "eh_frame": ["//runtime/unwind"],
    "store": [
        "//runtime/store",
        "//runtime/unwind",
        "//tools/profile",
    ],
}

[cc_library(
    name = name + "_target",
    srcs = [name + "_target.cc"],
    hdrs = [
        "frame_tables.h",
        "memory_store.h",
        "target.h",
    ],
    visibility = ["//runtime:__subpackages__"],
    deps = deps,
    alwayslink = True,
) for name, deps in TARGETS.items()]

[cc_binary(
    name = name + "_fuzzer",
    tags = ["manual"],
    deps = [name + "_target"],
) for name in TARGETS]
