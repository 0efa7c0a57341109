load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")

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
    ],
    linkshared = True,
) for name, (level, frames, linker) in BUILDS.items()]

cc_test(
    name = "oracle_test",
    size = "medium",
    srcs = ["oracle_test.cc"],
    data = BUILDS.keys(),
    deps = [
        "//runtime/format",
        "//runtime/unwind",
        "//third_party:gtest_main",
        "//third_party:libunwind",
    ],
)
