/* Lays out the sections of runtime/base/placement.h. The kernel maps 64 KiB of a file at each fault,
   and the loader has read the symbols at the library's start, so what is run soonest comes first. */
SECTIONS {
  .text.fork_path : {
    *(.text.fork_path)
  }
  /* Little of the handler stays in the caches between samples. The functions marked gnu::hot, which
     most samples run, lie together so that they take few pages. */
  .text.sample_path : {
    *(EXCLUDE_FILE(*runtime/interpreters/*:*) .text.hot EXCLUDE_FILE(*runtime/interpreters/*:*) .text.hot.*)
    *runtime/sample/*:*(.text.*7Guarded* .text.*Namer*)
    *runtime/lifecycle/*:sampling_signal.*(.text.*7Guarded*)
    *hooks/*:string_functions.*(.text .text.*)
    *runtime/store/*:record_table.*(.text .text.*)
    *(EXCLUDE_FILE(*runtime/interpreters/*:* *:libunwind_engine.* *:wall.* *:page_faults.*) .text.*7Guarded*)
  }
  .rodata.start_path : {
    *(.rodata.cst*)
    *(.rodata .rodata.*)
  }
  /* The folders and files that every program runs some of, as it starts and ends. */
  .fini : {
    KEEP(*(SORT_NONE(.fini)))
  }
  .text.start_path : {
    *crt*.o(.text)
    *libc_nonshared.a:*(.text)
    *libgcc.a:*(.text)
    *(.text.startup .text.startup.*)
    *hooks/*:imports.*(.text .text.*)
    *hooks/*:init.*(.text .text.*)
    *hooks/*:lookup.*(.text .text.*)
    *hooks/*:next.*(.text .text.*)
    *hooks/*:withdrawal.*(.text .text.*)
    *runtime/accounting/*:*(.text .text.*)
    *runtime/api/*:gperftools.*(.text .text.*)
    *runtime/arch/*:rule.*(.text .text.*)
    *runtime/base/*:files.*(.text .text.*)
    *runtime/base/*:syscall.*(.text .text.*)
    *runtime/base/*:text.*(.text .text.*)
    *runtime/clock/*:signal_quota.*(.text .text.*)
    *runtime/clock/*:thread_timer.*(.text .text.*)
    *runtime/clock/*:vdso_clock.*(.text .text.*)
    *runtime/exec/*:handover.*(.text .text.*)
    *runtime/exec/*:next_program.*(.text.*IsGoProgram* .text.*OwnProgramHolds*)
    *runtime/format/*:cpu_reports.*(.text .text.*)
    *runtime/libc/*:*(.text .text.*)
    *runtime/lifecycle/*:exit.*(.text .text.*)
    *runtime/lifecycle/*:fork.*(.text .text.*)
    *runtime/lifecycle/*:start_stop.*(.text .text.*)
    *runtime/lifecycle/*:thread.*(.text .text.*)
    *runtime/load/*:*(.text .text.*)
    *runtime/sample/*:code_locations.*(.text .text.*)
    *runtime/sample/*:commit.*(.text .text.*)
    *runtime/sample/*:program_path.*(.text .text.*)
    *runtime/sample/*:script_name.*(.text .text.*)
    *runtime/sample/*:title.*(.text .text.*)
    *runtime/session/*:*(.text .text.*)
    *runtime/settings/*:*(.text .text.*)
    *runtime/signals/*:action_mapping.*(.text .text.*)
    *runtime/signals/*:faults.*(.text .text.*)
    *runtime/signals/*:host_signals.*(.text .text.*)
    *runtime/signals/*:kernel_traits.*(.text .text.*)
    *runtime/signals/*:stacks.*(.text .text.*)
    *runtime/sources/*:sources.*(.text .text.*)
    *runtime/store/*:cpu_reporter.*(.text .text.*)
    *runtime/store/*:kept_descriptor.*(.text .text.*)
    *runtime/store/*:profile_file.*(.text .text.*)
    *runtime/store/*:store.*(.text .text.*)
    *runtime/unwind/*:module.*(.text .text.*)
    *runtime/unwind/*:site*(.text .text.*)
  }
  /* What a new address runs, besides the last files above; then the calls that every server makes. */
  .text.worker_path : {
    *runtime/arch/*:context.*(.text .text.*)
    *runtime/store/*:*(.text .text.*)
    *runtime/sample/*:*(.text .text.*)
    *runtime/format/*:*(.text .text.*)
    *runtime/unwind/*:eh_frame.*(.text .text.*)
    *runtime/clock/*:tick_audit.*(.text .text.*)
    *runtime/lifecycle/*:watched_call.*(.text .text.*)
    *runtime/sources/*:perf_event.*(.text .text.*)
    *runtime/sources/*:sampling_timer.*(.text .text.*)
    *runtime/sources/*:tick_counting.*(.text .text.*)
    *hooks/*:scheduling.*(.text .text.*)
    *hooks/*:transfers.*(.text .text.*)
    *hooks/*:waits.*(.text .text.*)
    *runtime/interpreters/*:*(.text.hot .text.hot.*)
  }
}
INSERT BEFORE .text;

SECTIONS {
  /* It shares a page with the other data, if there is room. */
  .data.child_page ALIGN(ALIGN(64) % 4096 + SIZEOF(.data.child_page) > 4096 ? 4096 : 64) : {
    *(SORT_BY_ALIGNMENT(.data.child_page))
  }
}
INSERT AFTER .data;
ASSERT(ADDR(.data.child_page) % 4096 + SIZEOF(.data.child_page) <= 4096,
       "what a child writes no longer lies in one page");

SECTIONS {
  .bss.seldom_used : {
    *(.bss.seldom_used)
  }
}
INSERT AFTER .bss;
