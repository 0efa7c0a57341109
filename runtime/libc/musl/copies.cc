#include "runtime/libc/copies.h"

namespace profrt {

// musl has no namespaces, so there is never a second copy.
void WatchForLibcCopies(LibcCopyVisitor) {}

}  // namespace profrt
