/* Lays out the sections of runtime/base/placement.h. */
SECTIONS {
  /* Little of the handler stays in the caches between samples. The functions marked gnu::hot, which
     every sample runs, lie together so that they take few pages. */
  .text.sample_path : {
    *(.text.hot .text.hot.*)
  }
  .text.fork_path : {
    *(.text.fork_path)
  }
}
INSERT BEFORE .text;

SECTIONS {
  .data.child_page : ALIGN(2048) {
    *(SORT_BY_ALIGNMENT(.data.child_page))
  }
}
INSERT AFTER .data;
ASSERT(SIZEOF(.data.child_page) <= 2048, "what a child writes no longer lies in one page");
