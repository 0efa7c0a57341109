/* For a language's offsets.c, which includes the interpreter's own headers and prints the row of
 * its layouts.inc that describes them. scripts/interpreter_offsets.sh builds and runs it.
 *
 * A row is one line, an initializer of the language's Layout. Its first field, `abi`, names it.
 */
#ifndef PROFRT_RUNTIME_INTERPRETERS_OFFSETS_ROW_H_
#define PROFRT_RUNTIME_INTERPRETERS_OFFSETS_ROW_H_

#include <stddef.h>
#include <stdio.h>

/* `suffix` tells builds of one version apart, as "t" does for free-threaded Python. */
#define ROW_BEGIN(major, minor, suffix) printf("{.abi = \"%d.%d%s\"", major, minor, suffix)
#define ROW_VALUE(name, value) printf(", .%s = %lld", #name, (long long)(value))
#define ROW_OFFSET(name, type, member) ROW_VALUE(name, offsetof(type, member))
#define ROW_END() printf("},\n")

#endif /* PROFRT_RUNTIME_INTERPRETERS_OFFSETS_ROW_H_ */
