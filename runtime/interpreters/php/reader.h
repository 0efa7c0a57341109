// PHP's frames: in the CLI, in php-fpm, and in a library such as mod_php, thread-safe or not.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PHP_READER_H_
#define PROFRT_RUNTIME_INTERPRETERS_PHP_READER_H_

#include "runtime/interpreters/language.h"

namespace profrt::interpreters {

extern const LanguageReader kPhpReader;

}  // namespace profrt::interpreters

#endif  // PROFRT_RUNTIME_INTERPRETERS_PHP_READER_H_
