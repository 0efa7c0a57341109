/* A child does not inherit page tables for our code, and pays for a fault in each 64 KiB of it that it
   runs. This keeps together all that a fork and an exit run. */
SECTIONS {
  /* Little of the handler stays in the caches between samples. The functions marked gnu::hot, which
     every sample runs, lie together so that they take few pages. */
  .text.sample_path : {
    *(.text.hot .text.hot.*)
  }
  .text.fork_path : {
    *libhooks*:fork.*(.text .text.*)
    *libhooks*:init.*(.text .text.*)
    *libprofiler*:process_life.*(.text .text.*)
    *libprofiler*:thread_life.*(.text .text.*)
    *libprofiler*:clocks.*(.text .text.*)
    *libprofiler*:remainder.*(.text .text.*)
    *libclock*:*(.text .text.*)
    *libbase*:syscall.*(.text .text.*)
    *(.text.*Ledger* .text.*CheckLibunwindInChild*)
    *(.text.*SamplingSignal* .text.*EndPausesInChild*)
  }
}
INSERT BEFORE .text;
