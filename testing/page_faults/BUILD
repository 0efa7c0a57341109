load("@rules_cc//cc:defs.bzl", "cc_binary")

package(default_testonly = True)

cc_binary(
    name = "dirtier",
    srcs = ["dirtier.cc"],
    linkopts = ["-pthread"],
    deps = ["//testing/support:burn"],
)

[sh_test(
    name = name,
    size = "medium",
    srcs = [name + ".py"],
    data = data + [
        "faults_case.py",
        ":dirtier",
        "//:libprofrt.so",
        "//testing/hosts:clocks_host",
        "//testing/tool:support.py",
        "//tools/cli:profrt",
    ],
    env = {
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": "testing/tool",
    },
) for name, data in {
    "reports_test": [],
    "counts_test": [],
    "gunicorn_test": [
        "session_site.py",
        "//:docs/recipes.md",
    ],
}.items()]
