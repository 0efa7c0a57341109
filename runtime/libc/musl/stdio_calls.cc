#include "runtime/libc/stdio_calls.h"

#include "runtime/libc/loaded_elf.h"
#include "runtime/libc/modules.h"

namespace profrt::libc {
namespace {

// The start of a FILE.
struct Stream {
  uintptr_t flags_and_buffer[8];
  uintptr_t read;
  uintptr_t write;
  uintptr_t seek;
  uintptr_t buffer;
  size_t buffer_size;
  uintptr_t neighbours[2];
  int fd;
};

const Stream& StandardStream(const char* name) {
  return **LoadedElf::SymbolsOf(*LibcMap()).FindAs<const Stream* const>(name);
}

}  // namespace

// Two small functions make them all, and no neighbour of theirs makes a call that waits.
int64_t StdioCallAt(uintptr_t pc, uintptr_t, const SyscallArgs& args) {
  constexpr uintptr_t kMaxSize = 320;
  const uintptr_t into_read = pc - StandardStream("stdin").read;
  const uintptr_t into_write = pc - StandardStream("stderr").write;
  if (into_write < kMaxSize && into_write < into_read) return SYS_writev;
  if (into_read >= kMaxSize) return -1;
  // It reads into two buffers, or else fills the stream's own, which is larger than that.
  return args[2] == 2 ? SYS_readv : SYS_read;
}

std::optional<StreamView> StreamAt(uintptr_t address) {
  const auto& stream = *reinterpret_cast<const Stream*>(address);
  if (stream.seek != StandardStream("stdin").seek) return std::nullopt;
  return StreamView{stream.fd, {stream.buffer, stream.buffer + stream.buffer_size}};
}

}  // namespace profrt::libc
