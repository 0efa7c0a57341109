/* Lays out the sections of runtime/base/placement.h. The kernel maps 64 KiB of a file at each fault,
   and the loader has read the symbols at the library's start, so what is run soonest comes first. */
SECTIONS {
  .text.fork_path : {
    *(.text.fork_path)
  }
  /* Little of the handler stays in the caches between samples. The functions marked gnu::hot, which
     every sample runs, lie together so that they take few pages. */
  .text.sample_path : {
    *(.text.hot .text.hot.*)
  }
  .rodata.start_path : {
    *(.rodata .rodata.*)
  }
  /* The folders and files that every program runs some of, as it starts and ends. */
  .text.start_path : {
    *crt*.o(.text)
    *libc_nonshared.a:*(.text)
    *(.text.startup .text.startup.*)
    *hooks/*:imports.*(.text .text.*)
    *hooks/*:init.*(.text .text.*)
    *hooks/*:lookup.*(.text .text.*)
    *hooks/*:next.*(.text .text.*)
    *hooks/*:string_functions.*(.text .text.*)
    *hooks/*:withdrawal.*(.text .text.*)
    *runtime/accounting/*:*(.text .text.*)
    *runtime/arch/*:rule.*(.text .text.*)
    *runtime/api/*:gperftools.*(.text .text.*)
    *runtime/base/*:*(.text .text.*)
    *runtime/clock/*:*(.text .text.*)
    *runtime/exec/*:*(.text .text.*)
    *runtime/format/*:cpu_reports.*(.text .text.*)
    *runtime/libc/*:*(.text .text.*)
    *runtime/lifecycle/*:*(.text .text.*)
    *runtime/load/*:*(.text .text.*)
    *runtime/sample/*:*(.text .text.*)
    *runtime/session/*:*(.text .text.*)
    *runtime/settings/*:*(.text .text.*)
    *runtime/signals/*:*(.text .text.*)
    *runtime/sources/*:sources.*(.text .text.*)
    *runtime/store/*:*(.text .text.*)
    *runtime/unwind/*:module.*(.text .text.*)
    *runtime/unwind/*:site*(.text .text.*)
  }
}
INSERT BEFORE .text;

SECTIONS {
  .data.child_page : {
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
