# The programs of a release archive, whose tool runs on the glibc and the libraries that it brings.
# scripts/release.sh lays them out.

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

[cc_binary(
    name = name,
    srcs = [
        "hidden_variables.h",
        "launcher.c",
    ],
    linkopts = [
        "-static",
        "-no-pie",
    ],
    local_defines = [
        'PROGRAM=\\"%s\\"' % program,
        "LEVELS_BELOW_PREFIX=%d" % levels,
    ],
) for name, program, levels in [
    ("launch_profrt", "profrt", 2),
    ("launch_fleet", "profrt-fleet", 3),
]]

cc_binary(
    name = "profrt-execute",
    srcs = ["execute.c"],
    linkopts = select({
        "//runtime:musl": [],
        "//conditions:default": [
            # gold would also wrap the call that the wrapper makes.
            "-fuse-ld=bfd",
            "-Wl,--as-needed,--wrap=__libc_start_main",
        ],
    }),
    local_defines = select({
        "//runtime:arm64": ['FIRST_GLIBC_VERSION=\\"GLIBC_2.17\\"'],
        "//runtime:x86_64": ['FIRST_GLIBC_VERSION=\\"GLIBC_2.2.5\\"'],
    }),
)

# Part of libiberty is under the LGPL, so whoever gets an archive must be able to replace it.
# Debian has it only as a static library.
cc_binary(
    name = "libiberty-demangle.so",
    linkopts = [
        "-Wl,-soname,libiberty-demangle.so,--as-needed",
        "-Wl,--undefined=cplus_demangle_v3,--undefined=rust_demangle",
    ],
    linkshared = True,
    deps = ["//third_party:libiberty"],
)

cc_library(
    name = "bundled_start",
    srcs = [
        "bundled_start.cc",
        "hidden_variables.h",
        ":libiberty-demangle.so",
    ],
    deps = [
        "//tools/cli:commands",
        "//tools/cli:main",
    ],
    alwayslink = True,
)

cc_binary(
    name = "profrt",
    deps = [
        # do not sort
        "//third_party:static_libraries",
        ":bundled_start",
        "//tools/fleet:hand_over",
    ],
)

cc_binary(
    name = "profrt-fleet",
    deps = [
        ":bundled_start",
        "//tools/fleet",
    ],
)
