// Ruby's frames, on every thread, with or without the GVL.
#ifndef PROFRT_RUNTIME_INTERPRETERS_RUBY_READER_H_
#define PROFRT_RUNTIME_INTERPRETERS_RUBY_READER_H_

#include "runtime/interpreters/language.h"

namespace profrt::interpreters {

extern const LanguageReader kRubyReader;

}  // namespace profrt::interpreters

#endif  // PROFRT_RUNTIME_INTERPRETERS_RUBY_READER_H_
