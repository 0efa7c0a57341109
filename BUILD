load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_binary(
    name = "libprofrt.so",
    features = ["-supports_start_end_lib"],
    linkopts = [
        # gold would list thread-local variables among the dynamic symbols.
        "-fuse-ld=bfd",
        # Each segment is a mapping for every fork to copy.
        "-Wl,-z,noseparate-code",
        "-Wl,-soname,libprofrt.so.0",
        "-Wl,--version-script=$(location //hooks:exports.lds)",
        "-Wl,-T,$(location //hooks:fork_path.lds)",
        # Handlers and timers point into the library for good.
        "-Wl,-z,nodelete",
        # Binding on first use is not safe in a handler.
        "-Wl,-z,now",
        "-Wl,-z,defs",
        # It needs only libc.
        "-Wl,--as-needed",
        "-static-libgcc",
    ],
    linkshared = True,
    deps = [
        "//hooks",
        "//hooks:exports.lds",
        "//hooks:fork_path.lds",
    ],
)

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
