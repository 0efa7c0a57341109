load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "zygote",
    srcs = [
        "main.cc",
        "pool.h",
        "tracer.h",
    ],
    linkopts = ["-pthread"],
    deps = ["//:profrt"],
)

sh_test(
    name = "zygote_test",
    size = "small",
    srcs = ["zygote_test.sh"],
    data = [
        ":zygote",
        "//tools/cli:profrt",
    ],
)
