load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

exports_files(
    ["support.py"],
    visibility = [
        "//testing/page:__pkg__",
        "//testing/page_faults:__pkg__",
    ],
)

# The tests build this themselves; the target keeps it linted.
cc_binary(
    name = "addresses",
    testonly = True,
    srcs = ["addresses.cc"],
)

[sh_test(
    name = name,
    size = "medium",
    srcs = [name + ".py"],
    data = data + [
        "support.py",
        "//tools/cli:profrt",
    ],
    env = {"PYTHONDONTWRITEBYTECODE": "1"},
) for name, data in {
    "commands_test": ["busy.go"],
    "kept_names_test": ["//:libprofrt.so"],
    "live_test": ["//:libprofrt.so"],
    "names_test": ["addresses.cc"],
    "postgres_test": ["//:libprofrt.so"],
    "record_options_test": ["//:libprofrt.so"],
    "screen_test": [],
    "scripts_test": [],
    "spans_test": ["//:libprofrt.so"],
}.items()]

cc_library(
    name = "fuzz_target",
    testonly = True,
    srcs = ["read_fuzzer.cc"],
    deps = [
        "//tools/profile",
        "//tools/profile:fake_run",
        "//tools/render",
        "//tools/render/page",
    ],
    alwayslink = True,
)

# Links only with the options in fuzz.sh.
cc_binary(
    name = "read_fuzzer",
    testonly = True,
    tags = ["manual"],
    deps = [":fuzz_target"],
)
