// Shorthand for passing an absl::Status up.
#ifndef PROFRT_TOOLS_BASE_STATUS_H_
#define PROFRT_TOOLS_BASE_STATUS_H_

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define PROFRT_RETURN_IF_ERROR(expression)                                  \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

// Declares `name` as a reference to the value of an absl::StatusOr, or returns its error.
#define PROFRT_ASSIGN_OR_RETURN(name, expression) \
  auto name##_or = (expression);                  \
  if (!name##_or.ok()) return name##_or.status(); \
  auto& name = *name##_or  // NOLINT(bugprone-macro-parentheses): a declarator

namespace profrt::tools {

inline std::string ErrorText(int error) { return std::generic_category().message(error); }

// "`action`: No such file or directory".
inline absl::Status SystemError(const std::string& action, int error = errno) {
  return {absl::ErrnoToStatusCode(error), absl::StrCat(action, ": ", ErrorText(error))};
}

// Puts "`subject`: " before an error's message.
inline absl::Status About(const std::string& subject, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(subject, ": ", status.message())};
}

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_BASE_STATUS_H_
