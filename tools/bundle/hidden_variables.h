// The loader's variables, such as LD_PRELOAD, are meant for the system's loader and for the program
// that `record` runs. The bundled loader would fail on a library built for musl or a newer glibc.
// So the launcher puts this before their names, and the tool takes it off again.
#ifndef PROFRT_TOOLS_BUNDLE_HIDDEN_VARIABLES_H_
#define PROFRT_TOOLS_BUNDLE_HIDDEN_VARIABLES_H_

#define PROFRT_HIDDEN "PROFRT_HIDDEN_"

#endif  // PROFRT_TOOLS_BUNDLE_HIDDEN_VARIABLES_H_
