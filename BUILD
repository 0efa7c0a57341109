load("@rules_cc//cc:defs.bzl", "cc_library")
load("//runtime:rules.bzl", "profrt_shared_library")

package(default_visibility = ["//visibility:public"])

profrt_shared_library(name = "libprofrt.so")

# Programs ask the loader for the library by its soname.
genrule(
    name = "soname",
    srcs = [":libprofrt.so"],
    outs = ["libprofrt.so.0"],
    cmd = "cp $< $@",
)

cc_library(
    name = "profrt",
    srcs = [":libprofrt.so.0"],
    deps = ["//runtime/api:headers"],
)

exports_files(
    [
        "docs/recipes.md",
        "scripts/interpreter_offsets.sh",
    ],
    visibility = ["//testing:__subpackages__"],
)
