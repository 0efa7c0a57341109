"""How code that runs inside the host is built and tested."""

load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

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
    # The hooks on vfork and swapcontext work only as tail calls.
    "-O2",
    "-fno-plt",
]

def runtime_library(name, **kwargs):
    """A cc_library that is part of libprofrt.so."""
    cc_library(name = name, copts = RUNTIME_COPTS, **kwargs)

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
