"""Chooses among the files that each processor has its own of."""

def twins(*names):
    """Those files of the processor that is being built for."""
    return select({
        "//runtime:" + processor: [processor + "/" + name for name in names]
        for processor in ["arm64", "x86_64"]
    })
