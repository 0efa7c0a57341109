load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")

package(default_testonly = True)

PLUGINS = {
    "libfirst_plugin.so": "FirstPlugin",
    "libsecond_plugin.so": "SecondPlugin",
}

[cc_binary(
    name = name,
    srcs = ["plugin.cc"],
    linkshared = True,
    local_defines = ["PLUGIN_FUNCTION=" + function],
    deps = ["//testing/support:burn"],
) for name, function in PLUGINS.items()]

cc_binary(
    name = "hosts",
    srcs = [
        "confinement.cc",
        "faults.cc",
        "handlers.cc",
        "harness.cc",
        "harness.h",
        "lacking.h",
        "limits.cc",
        "processes.cc",
        "signals.cc",
        "stacks.cc",
        "threads.cc",
        "traces.cc",
        "transfers.cc",
        "waits.cc",
    ],
    data = PLUGINS.keys(),
    # Binding on first use would not fit on a nearly full stack.
    linkopts = ["-Wl,-z,now"],
    deps = [
        "//runtime/format",
        "//testing/support:unseen_action",
    ],
)

cc_test(
    name = "hosts_test",
    size = "large",
    srcs = ["hosts_test.cc"],
    data = [
        ":hosts",
        "//testing/faults:libprofrt_drill.so",
        "//testing/systems:libunknown_kernel.so",
    ],
    shard_count = 2,
    deps = ["//testing/support"],
)

[cc_binary(
    name = name,
    srcs = [name + ".cc"],
    visibility = ["//testing:__subpackages__"],
    deps = ["//testing/support:burn"],
) for name in [
    "clocks_host",
    "rhythm_host",
    "runtime_host",
    "soak",
]]

cc_binary(
    name = "runtime_host_linked",
    srcs = ["runtime_host.cc"],
    deps = [
        "//:profrt",
        "//testing/support:burn",
    ],
)

cc_test(
    name = "runtimes_test",
    size = "medium",
    srcs = [
        "clocks_test.cc",
        "runtimes_test.cc",
    ],
    data = [
        "go_host.go",
        "go_launcher.go",
        "runtime_host.cc",
        ":clocks_host",
        ":libfirst_plugin.so",
        ":runtime_host",
        ":runtime_host_linked",
        ":soak",
        "//:libprofrt.so.0",
        "//testing/faults:libprofrt_drill.so",
        "//testing/support:burn.h",
        "//testing/systems:libunknown_kernel.so",
    ],
    # With the library loaded late, no hook sees a thread that a crowded machine's ticks miss: see
    # docs/limits.md.
    tags = ["exclusive"],
    deps = ["//testing/support"],
)

cc_test(
    name = "rhythm_test",
    size = "medium",
    srcs = ["rhythm_test.cc"],
    data = [
        ":clocks_host",
        ":rhythm_host",
    ],
    deps = ["//testing/support"],
)
