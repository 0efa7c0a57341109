// What the server answers: pages that take a little CPU time, so that a profile has a shape.

#ifndef PROFRT_EXAMPLES_PREFORK_SERVER_PAGES_H_
#define PROFRT_EXAMPLES_PREFORK_SERVER_PAGES_H_

#include <string>
#include <string_view>

namespace example {

// Returns the whole HTTP response to the request whose head is `request`.
std::string Respond(std::string_view request);

}  // namespace example

#endif  // PROFRT_EXAMPLES_PREFORK_SERVER_PAGES_H_
