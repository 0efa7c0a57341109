"""A test of one language, written on interpreter_case.py."""

def interpreter_test(name, language, data = [], **kwargs):
    """Runs NAME.py, with the programs in the folder that is named after the language."""
    native.sh_test(
        name = name,
        size = "medium",
        srcs = [name + ".py"],
        data = data + native.glob([language + "/**"]) + [
            "interpreter_case.py",
            "//:docs/recipes.md",
            "//:libprofrt.so",
            "//:scripts/interpreter_offsets.sh",
            "//runtime/interpreters:offsets_row.h",
            "//runtime/interpreters/%s:layouts.inc" % language,
            "//runtime/interpreters/%s:offsets.c" % language,
            "//testing/faults:libprofrt_drill.so",
            "//testing/fleet:fleet.py",
            "//tools/cli:profrt",
        ],
        env = {
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": "testing/fleet",
        },
        **kwargs
    )
