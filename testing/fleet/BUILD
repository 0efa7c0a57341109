load("@rules_cc//cc:defs.bzl", "cc_binary")

exports_files(
    ["fleet.py"],
    visibility = ["//testing:__subpackages__"],
)

cc_binary(
    name = "churn",
    testonly = True,
    srcs = ["churn.cc"],
    copts = ["-O0"],
    deps = ["//testing/support:burn"],
)

cc_binary(
    name = "titled",
    testonly = True,
    srcs = ["titled.cc"],
    deps = ["//testing/support:burn"],
)

cc_binary(
    name = "libdie.so",
    testonly = True,
    srcs = ["die.cc"],
    linkshared = True,
)

cc_binary(
    name = "libspoil.so",
    testonly = True,
    srcs = ["spoil.cc"],
    linkshared = True,
)

[sh_test(
    name = name,
    size = "medium",
    srcs = [name + ".py"],
    data = [
        "fleet.py",
        "pyroscope.py",
        ":churn",
        ":libdie.so",
        ":libspoil.so",
        ":titled",
        "//:libprofrt.so",
        "//testing/store:released/version_1_pushed.tar.gz",
        "//tools/cli:completion.bash",
        "//tools/cli:profrt",
        "//tools/cli:profrt.1",
    ],
    env = {"PYTHONDONTWRITEBYTECODE": "1"},
) for name in [
    "broken_file_test",
    "generations_test",
    "manual_test",
    "push_test",
    "released_test",
    "roles_test",
    "serve_test",
]]
