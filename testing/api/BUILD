load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")

package(default_testonly = True)

cc_binary(
    name = "host",
    srcs = [
        "api_host.cc",
        "host.h",
        "zygote_host.cc",
    ],
    # The oldest C++ that the headers promise.
    copts = ["-std=c++17"],
    linkopts = ["-pthread"],
    deps = [
        "//:profrt",
        "//testing/support:burn",
    ],
)

[cc_binary(
    name = name,
    srcs = ["gperftools_host.c"],
    linkopts = ["-pthread"] + linkopts,
    deps = deps,
) for name, linkopts, deps in [
    (
        "relinked_host",
        [],
        ["//:profrt"],
    ),
    (
        "gperftools_host",
        ["-lprofiler"],
        [],
    ),
]]

cc_test(
    name = "api_test",
    size = "medium",
    srcs = ["api_test.cc"],
    data = [
        ":gperftools_host",
        ":host",
        ":relinked_host",
    ],
    deps = ["//testing/support"],
)

sh_test(
    name = "headers_test",
    size = "small",
    srcs = ["headers_test.sh"],
    data = [
        "//:libprofrt.so.0",
        "//runtime/api:header_files",
    ],
)
