/* A child does not inherit page tables for our code, and pays for a fault in each 64 KiB of it that it
   runs. This keeps together all that a fork and an exit run. */
SECTIONS {
  .text.fork_path : {
    *libhooks*:fork.*(.text .text.*)
    *libhooks*:init.*(.text .text.*)
    *libprofiler*:process_life.*(.text .text.*)
    *libprofiler*:thread_life.*(.text .text.*)
    *libprofiler*:clocks.*(.text .text.*)
    *libprofiler*:remainder.*(.text .text.*)
    *libclock*:*(.text .text.*)
    *libbase*:syscall.*(.text .text.*)
    *(.text.*Ledger* .text.*ResetWallState* .text.*CheckLibunwindInChild*)
    *(.text.*SamplingSignal* .text.*EndPausesInChild*)
  }
}
INSERT BEFORE .text;
