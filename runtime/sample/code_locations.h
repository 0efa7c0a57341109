// Turns an address of native code into a location in the file.
//
// Signal safety: all but PrepareCodeLocations() may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SAMPLE_CODE_LOCATIONS_H_
#define PROFRT_RUNTIME_SAMPLE_CODE_LOCATIONS_H_

#include <cstdint>
#include <string_view>

#include "runtime/base/text.h"
#include "runtime/format/thresholds.h"
#include "runtime/store/generation.h"
#include "runtime/unwind/sites.h"

namespace profrt {

// Notes what a chdir would hide later. Returns what tells this program from others.
uint64_t PrepareCodeLocations();

// `buffer` may be used for the result.
std::string_view PathOf(const Module& module, Path& buffer);

// Whether it lies in this library.
bool IsOwnCode(uintptr_t address);

// These return 0 if there is no room.
uint32_t InternSegment(const Generation& generation, const Module& module,
                       const Module::Segment& segment);
// `mapping_id` is what that gave for the code's segment, if it has one.
uint32_t InternCode(const Generation& generation, const Sites::Code& code, uint32_t mapping_id,
                    uint32_t max_percent = format::room_for::kAnything);
// For the start of a function in a file that stays loaded.
uint32_t InternFunctionAt(const Generation& generation, uintptr_t address);

// pprof takes a file's first mapping for its program.
void AddProgramMapping(const Generation& generation);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_CODE_LOCATIONS_H_
