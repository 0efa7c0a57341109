// From a Profile to the bytes of a profile.proto.
#ifndef PROFRT_TOOLS_PROFILE_ENCODE_H_
#define PROFRT_TOOLS_PROFILE_ENCODE_H_

#include <string>

#include "tools/profile/profile.h"

namespace profrt::tools {

// Writes every record as it stands, uncompressed.
std::string EncodePprof(const Profile& profile);

// What `profrt export` writes: equal samples added, unused records left out, gzipped.
std::string ExportPprof(const Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_ENCODE_H_
