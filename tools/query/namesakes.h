// Views know a function by its name, but scripts have many a `<module>`, `{closure}` and `get`.
#ifndef PROFRT_TOOLS_QUERY_NAMESAKES_H_
#define PROFRT_TOOLS_QUERY_NAMESAKES_H_

#include <span>

#include "tools/profile/profile.h"

namespace profrt::tools {

// Renames scripts' functions that share a name: `get (views.py)`, with as much of the path as it
// takes, and `{closure} (index.php:12)` within one file. A native function with a script's name
// becomes `main (python3)`. All of `profiles` get the same names, so that they can be compared.
// Namesakes within a file stay one function if their lines differ between the profiles.
void TellNamesakesApart(std::span<Profile* const> profiles);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_QUERY_NAMESAKES_H_
