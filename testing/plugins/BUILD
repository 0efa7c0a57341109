load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

package(
    default_testonly = True,
    default_visibility = ["//testing/systems:__pkg__"],
)

cc_library(
    name = "scenario",
    hdrs = ["scenario.h"],
    deps = ["//testing/support:burn"],
)

cc_binary(
    name = "lib/libplugin.so",
    srcs = ["plugin.cc"],
    copts = [
        "-U_FORTIFY_SOURCE",
        "-D_FORTIFY_SOURCE=2",
    ],
    # Each test chooses.
    linkopts = ["-Wl,-z,lazy"],
    linkshared = True,
    deps = [":scenario"],
)

[cc_binary(
    name = "lib%s.so" % name,
    srcs = [name + ".cc"],
    linkshared = True,
) for name in [
    "interposer",
    "old_dlsym",
]]

[cc_binary(
    name = name,
    srcs = ["plugin_host.cc"],
    linkopts = ["-Wl,-rpath,$$ORIGIN/lib," + tags],
    deps = [":scenario"],
) for name, tags in {
    "plugin_host": "--enable-new-dtags",
    "rpath_host": "--disable-new-dtags",
}.items()]

cc_binary(
    name = "unseen_host",
    srcs = ["unseen_host.cc"],
    # So that it has its own copy of `environ`.
    copts = ["-fPIE"],
    deps = [":scenario"],
)

cc_binary(
    name = "libcalls.so",
    srcs = ["calls.cc"],
    linkshared = True,
    deps = [
        ":scenario",
        "//testing/support:burn",
    ],
)

cc_test(
    name = "stand_ins_test",
    size = "medium",
    srcs = ["stand_ins_test.cc"],
    data = [
        ":libcalls.so",
        ":plugin_host",
    ],
    deps = ["//testing/support"],
)

cc_test(
    name = "plugins_test",
    size = "medium",
    srcs = ["plugins_test.cc"],
    data = [
        "plugin_host.cc",
        "scenario.h",
        ":lib/libplugin.so",
        ":libinterposer.so",
        ":libold_dlsym.so",
        ":plugin_host",
        ":rpath_host",
        ":unseen_host",
        "//testing/support:burn.h",
        "//testing/systems:libunknown_kernel.so",
    ],
    deps = ["//testing/support"],
)
