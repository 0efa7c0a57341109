load("@rules_cc//cc:defs.bzl", "cc_library")

# Each module comes after those that it imports.
SCRIPT = ["script/%s.js" % name for name in [
    "dom",
    "memo",
    "address",
    "profile",
    "words",
    "spans",
    "view",
    "noise",
    "selection",
    "colours",
    "pattern",
    "search",
    "tree",
    "zoom",
    "scene",
    "graph_layout",
    "graph",
    "bars",
    "chart_drawing",
    "chart",
    "function_sums",
    "cells",
    "function_list",
    "function_table",
    "calls",
    "menus",
    "controls",
    "main",
]]

# The modules become one, so an import is one line, and no two have a top-level name in common.
genrule(
    name = "join_script",
    srcs = SCRIPT,
    outs = ["page.js"],
    cmd = "sed -e '/^import /d' -e 's/^export //' $(SRCS) >$@",
)

PARTS = [
    "page.css",
    "page.html",
    "page.js",
]

# Each as a raw string literal.
[genrule(
    name = "embed_" + file.rpartition(".")[2],
    srcs = [file],
    outs = [file + ".inc"],
    cmd = "(printf 'R\"page('; cat $<; printf ')page\"') >$@",
) for file in PARTS]

cc_library(
    name = "page",
    srcs = [
        "facets.cc",
        "facets.h",
        "packing.cc",
        "packing.h",
        "page.cc",
        "rows.cc",
        "rows.h",
        "times.cc",
        "times.h",
    ] + [file + ".inc" for file in PARTS],
    hdrs = ["page.h"],
    visibility = [
        "//testing/tool:__pkg__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//third_party:absl",
        "//tools/base",
        "//tools/profile",
        "//tools/render",
    ],
)
