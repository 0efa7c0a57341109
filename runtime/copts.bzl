"""Compiler options for code that runs inside the host."""

RUNTIME_COPTS = [
    # The library needs only libc.
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    # Cancellation and exceptions unwind through hooks.
    "-fasynchronous-unwind-tables",
    "-fvisibility=hidden",
    # Other TLS models may allocate on first use, which a handler must not.
    "-ftls-model=initial-exec",
    # The fortified forms of memcpy and the like would call into libc, where sanitizers intercept.
    "-U_FORTIFY_SOURCE",
    "-Wp,-U_FORTIFY_SOURCE",
    "-fomit-frame-pointer",
]
