load("@rules_cc//cc:defs.bzl", "cc_library")

# What the tools need of the system. Nothing here knows what a profile is.
cc_library(
    name = "base",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tools:__subpackages__"],
    deps = [
        "//third_party:absl",
        "//third_party:rapidjson",
    ],
)
