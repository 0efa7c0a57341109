// A Timeline in an export, in fields that other pprof readers skip. Decoding throws
// protozero::exception, and gives nothing that a sum could overflow on.
#ifndef PROFRT_TOOLS_PROFILE_TIMELINE_CODEC_H_
#define PROFRT_TOOLS_PROFILE_TIMELINE_CODEC_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "tools/profile/profile.h"

namespace profrt::tools {

// All but its samples.
std::string EncodeTimeline(const Timeline& timeline);
Timeline DecodeTimeline(std::string_view bytes);

// The timed samples of one sample.
std::string EncodeTimedSamples(const Profile& profile, const Sample& sample);
// `magnitude` is the sum of the estimates so far.
void DecodeTimedSamples(std::string_view bytes, Profile& profile, Sample& sample,
                        int64_t& magnitude);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_TIMELINE_CODEC_H_
