load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("//runtime:rules.bzl", "profrt_shared_library", "runtime_library")

package(default_testonly = True)

# WalkStack. If its signature changes, the link fails.
WALK_SYMBOL = "_ZN6profrt9WalkStackERK10ucontext_tNS_12AddressRangeERNS_5SitesESt4spanIjLm18446744073709551615EEPNS_11NativeFrameE"

runtime_library(
    name = "drill",
    srcs = ["drill.cc"],
    local_defines = ['WALK_SYMBOL=\\"%s\\"' % WALK_SYMBOL],
    deps = [
        "//runtime/base",
        "//runtime/unwind",
    ],
    alwayslink = True,
)

profrt_shared_library(
    name = "libprofrt_drill.so",
    linkopts = ["-Wl,--wrap=" + WALK_SYMBOL],
    visibility = ["//testing:__subpackages__"],
    deps = [":drill"],
)

cc_binary(
    name = "victim",
    srcs = ["victim.cc"],
    deps = [
        "//testing/support:burn",
        "//testing/support:unseen_action",
    ],
)

cc_test(
    name = "faults_test",
    size = "medium",
    srcs = ["faults_test.cc"],
    data = [
        ":libprofrt_drill.so",
        ":victim",
    ],
    deps = ["//testing/support"],
)
