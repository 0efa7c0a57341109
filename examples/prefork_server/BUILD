load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "prefork_server",
    srcs = [
        "main.cc",
        "pages.cc",
        "pages.h",
    ],
    linkopts = [
        "-lz",
        "-pthread",
    ],
    deps = [
        "//:profrt",
        "//third_party:absl",
    ],
)

sh_test(
    name = "prefork_server_test",
    size = "medium",
    srcs = ["prefork_server_test.sh"],
    data = [
        "start.sh",
        ":prefork_server",
        "//tools/cli:profrt",
    ],
)
