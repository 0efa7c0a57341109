load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

package(default_testonly = True)

# bfd describes its PLT in .eh_frame, and lld does not.
BUILDS = {
    "%s_%s_%s.so" % (level, frames, linker): (level, frames, linker)
    for level, frames, linker in [
        ("O0", "no-omit", "lld"),
        ("O0", "omit", "bfd"),
        ("O2", "no-omit", "bfd"),
        ("O2", "omit", "lld"),
    ]
}

[cc_binary(
    name = name,
    srcs = ["workload.cc"],
    copts = [
        "-U_FORTIFY_SOURCE",
        "-" + level,
        "-f%s-frame-pointer" % frames,
    ],
    features = ["-supports_start_end_lib"],
    linkopts = [
        "-fuse-ld=" + linker,
        "-Wl,-z,lazy",
        # Binding a function takes the loader many steps, so only other libraries' are bound.
        "-Wl,-Bsymbolic",
        # A cross compiler looks only for an lld with its own prefix.
    ] + (["-B/usr/bin"] if linker == "lld" else []),
    linkshared = True,
) for name, (level, frames, linker) in BUILDS.items()]

cc_library(
    name = "stepping",
    srcs = ["stepping.cc"] + select({
        "//runtime:arm64": ["stepping_arm64.cc"],
        "//runtime:x86_64": ["stepping_x86_64.cc"],
    }),
    hdrs = ["stepping.h"],
    deps = [
        "//runtime/format",
        "//runtime/unwind",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "oracle_test",
    size = "medium",
    srcs = ["oracle_test.cc"],
    data = BUILDS.keys(),
    deps = [
        ":stepping",
        "//runtime/format",
        "//runtime/unwind",
        "//third_party:gtest_main",
        "//third_party:libunwind",
    ],
)

NO_TABLES = [
    "-fno-asynchronous-unwind-tables",
    "-fno-exceptions",
    "-fno-unwind-tables",
    "-g0",
]

BARE_BUILDS = {
    "bare_%s_%s.so" % (level, frames): NO_TABLES + [
        "-" + level,
        "-f%s-frame-pointer" % frames,
    ]
    for level, frames in [
        ("O0", "no-omit"),
        ("O2", "no-omit"),
        ("O2", "omit"),
        ("Os", "omit"),
    ]
}

[cc_binary(
    name = name,
    srcs = ["workload.cc"],
    copts = ["-U_FORTIFY_SOURCE"] + copts,
    linkshared = True,
) for name, copts in BARE_BUILDS.items()]

SIGNED_BUILDS = {
    "%skey_%s.so" % (prefix, key): copts + ["-mbranch-protection=bti+pac-ret+leaf" + option]
    for prefix, copts in [("", []), ("bare_", NO_TABLES)]
    for key, option in [("a", ""), ("b", "+b-key")]
}

[cc_binary(
    name = name,
    srcs = ["workload.cc"],
    copts = ["-U_FORTIFY_SOURCE"] + copts,
    linkshared = True,
    target_compatible_with = ["@platforms//cpu:aarch64"],
) for name, copts in SIGNED_BUILDS.items()]

cc_binary(
    name = "assembly.so",
    srcs = select({
        "//runtime:arm64": ["assembly_arm64.S"],
        "//runtime:x86_64": ["assembly_x86_64.S"],
    }),
    linkshared = True,
)

cc_test(
    name = "no_tables_test",
    size = "medium",
    srcs = ["no_tables_test.cc"],
    data = BARE_BUILDS.keys() + [":assembly.so"] + select({
        "//runtime:arm64": SIGNED_BUILDS.keys(),
        "//runtime:x86_64": [],
    }),
    deps = [
        ":stepping",
        "//runtime/unwind",
        "//testing/support",
        "//third_party:gtest_main",
    ],
)

cc_test(
    name = "programs_test",
    size = "medium",
    srcs = ["programs_test.cc"],
    deps = ["//testing/support"],
)
