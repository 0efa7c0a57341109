[sh_test(
    name = name,
    size = "medium",
    srcs = [name + ".py"],
    data = data + [
        "browser.py",
        "page_case.py",
        "//testing/tool:support.py",
        "//tools/cli:profrt",
    ],
    env = {
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONPATH": "testing/tool",
    },
) for name, data in {
    "graph_test": [],
    "table_test": [],
    "time_test": ["//:libprofrt.so"],
}.items()]
