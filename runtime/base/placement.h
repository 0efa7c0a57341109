// Keeps together what a new program or a fresh child touches. It pays for a fault in each 64 KiB of
// our code that it runs, and for each page of our data that it writes. hooks/placement.lds lays
// these out.
//
// A function that every sample runs is marked gnu::hot instead.
#ifndef PROFRT_RUNTIME_BASE_PLACEMENT_H_
#define PROFRT_RUNTIME_BASE_PLACEMENT_H_

// For a function that a fork, or the exit of a brief child, runs.
#define PROFRT_FORK_PATH __attribute__((section(".text.fork_path")))

// For a function that every program runs as it starts, in a file that hooks/placement.lds does not
// list for that.
#define PROFRT_START_PATH __attribute__((section(".text.startup")))

// For a variable that a fresh child writes, or that every sample uses. All of them share one page.
#define PROFRT_CHILD_PAGE [[gnu::section(".data.child_page")]]

// For a zeroed variable of a kilobyte or more that most processes never touch. Among the others, it
// would spread them over many pages.
#define PROFRT_LARGE [[gnu::section(".bss.seldom_used")]]

#endif  // PROFRT_RUNTIME_BASE_PLACEMENT_H_
