// The first step of a sample: the thread's stack, as ids of locations in the file. It holds the
// frames of any interpreter that the thread is in, among the native ones.
//
// Signal safety: may be called in a handler, within WithFile().
#ifndef PROFRT_RUNTIME_SAMPLE_CAPTURE_H_
#define PROFRT_RUNTIME_SAMPLE_CAPTURE_H_

#include <ucontext.h>

#include <cstdint>
#include <span>

#include "runtime/arch/context.h"
#include "runtime/session/session.h"
#include "runtime/store/generation.h"
#include "runtime/threads/thread.h"
#include "runtime/unwind/sites.h"
#include "runtime/unwind/unwinder.h"

namespace profrt {

// Lasts for one sample. It may hold a gate, so it must lie outside the Guarded() that it is used
// in.
class Capture {
 public:
  Capture(const Session& session, const Generation& generation, const ucontext_t& context)
      : namer_{session, generation},
        sites_(*session.cache, generation.salt(), namer_),
        context_(context) {
    sites_.PrefetchLeaf(ProgramCounter(context));
  }

  // Fills `ids`, leaf first, and returns the part that holds the stack, which is not empty. An id
  // is 0 where the file had no room.
  std::span<uint32_t> Stack(const Thread& thread, std::span<uint32_t> ids);

  // For a file that has no room for `stack`, which Stack() gave: one that comes more often, in the
  // same `ids`. A native leaf becomes the start of its function. Under an interpreter each line
  // becomes its function, and the native code that the last one called is left out.
  std::span<uint32_t> CoarserStack(const Thread& thread, std::span<uint32_t> ids,
                                   std::span<uint32_t> stack);

  // The detail that the stack has given up to save room.
  format::Step lost() const { return lost_; }

 private:
  struct Namer {
    uint32_t operator()(const Sites::Code& code) const;

    const Session& session;
    const Generation& generation;
  };

  // These leave the ids tagged.
  Walk WalkNative(const Thread& thread, std::span<uint32_t> ids, NativeFrame* frames);
  Walk WalkMixed(const Thread& thread, std::span<uint32_t> ids);

  Namer namer_;
  Sites sites_;
  const ucontext_t& context_;
  bool is_mixed_ = false;
  bool wants_lines_ = true;
  format::Step lost_ = format::kFullDetail;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_CAPTURE_H_
