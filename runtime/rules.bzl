"""How code that runs inside the host is built and tested."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

RUNTIME_COPTS = [
    # Here too, as .bazelrc does not apply in another workspace.
    "-std=c++20",
    # The library needs only libc.
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    # Cancellation and exceptions unwind through hooks.
    "-fasynchronous-unwind-tables",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    # Other TLS models may allocate on first use, which a handler must not.
    "-ftls-model=initial-exec",
    # Fortified calls go to libc, where sanitizers intercept them, and rename functions that we hook.
    "-U_FORTIFY_SOURCE",
    "-Wp,-U_FORTIFY_SOURCE",
    "-fomit-frame-pointer",
    # A handler has little stack and less time, in a debug build too.
    "-O2",
    "-fno-plt",
] + select({
    "//runtime:arm64": [
        # Landing pads, but no signed returns: a hooked prctl may change the keys under our frame.
        "-mbranch-protection=bti",
        # The canary is a variable of glibc's loader, which the library would then need.
        "-fno-stack-protector",
    ],
    "//conditions:default": [],
})

def runtime_library(name, **kwargs):
    """A cc_library that is part of libprofrt.so."""
    cc_library(name = name, copts = RUNTIME_COPTS, **kwargs)

def profrt_shared_library(name, deps = [], linkopts = [], **kwargs):
    """libprofrt.so, or a copy with more in it."""
    cc_binary(
        name = name,
        features = ["-supports_start_end_lib"],
        linkopts = [
            # gold would list thread-local variables among the dynamic symbols.
            "-fuse-ld=bfd",
            # Each segment is a mapping for every fork to copy.
            "-Wl,-z,noseparate-code",
            "-Wl,-soname,libprofrt.so.0",
            "-Wl,--version-script=$(location //hooks:exports.lds)",
            "-Wl,-T,$(location //hooks:placement.lds)",
            # Handlers and timers point into the library for good.
            "-Wl,-z,nodelete",
            # Binding on first use is not safe in a handler.
            "-Wl,-z,now",
            "-Wl,-z,defs",
            # It needs only libc.
            "-Wl,--as-needed",
            "-static-libgcc",
        ] + select({
            # musl takes any "libc.*" for itself. Under this name glibc's loader also accepts the
            # library, which can then say that it is the wrong one, and let the host run on.
            "//runtime:musl": ["-l:libc.so.6"],
            "//conditions:default": [],
        }) + linkopts,
        linkshared = True,
        deps = [
            "//hooks",
            "//hooks:exports.lds",
            "//hooks:placement.lds",
        ] + deps,
        **kwargs
    )

def runtime_test(name, deps, **kwargs):
    """A unit test, which scripts/test.sh also runs under ASan and UBSan."""
    cc_test(
        name = name,
        size = "small",
        srcs = [name + ".cc"],
        tags = ["sanitize"],
        deps = deps + ["//third_party:gtest_main"],
        **kwargs
    )
