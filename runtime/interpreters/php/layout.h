// Where one minor version of PHP keeps what the reader needs. Thread-safe and debug builds keep it
// in the same places. offsets.c gives each field's name in PHP's headers.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PHP_LAYOUT_H_
#define PROFRT_RUNTIME_INTERPRETERS_PHP_LAYOUT_H_

#include <cstdint>

namespace profrt::interpreters::php {

struct Layout {
  char abi[8] = {};

  uint16_t globals_frame;
  uint16_t globals_jump_target;  // For a fatal error. It lies on the native stack.
  // While an exception unwinds a frame, that frame points into a few shared instructions, and its
  // own instruction is kept here.
  uint16_t globals_throwing_op;
  uint16_t globals_exception_ops;
  uint16_t exception_ops_size;

  uint16_t frame_op;
  uint16_t frame_function;
  uint16_t frame_object;
  uint16_t frame_flags;  // 32 bits.
  uint16_t frame_caller;
  uint32_t called_from_c_flag;

  uint16_t function_type;   // 8 bits.
  uint16_t function_flags;  // 32 bits.
  uint16_t function_name;
  uint16_t function_class;
  uint16_t function_handler;  // Only an internal function has it.
  // An internal function lacks these four.
  uint16_t function_ops;
  uint16_t function_op_count;  // 32 bits.
  uint16_t function_file;
  uint16_t function_first_line;  // 32 bits.
  uint8_t internal_type;
  uint8_t user_type;
  uint8_t eval_type;
  uint32_t trampoline_flag;

  uint16_t op_size;
  uint16_t op_line;  // 32 bits.
  uint16_t op_code;  // 8 bits.
  uint8_t exception_code;

  uint16_t class_name;

  uint16_t string_tag;  // 32 bits: the type, and tag_flags.
  uint16_t string_size;
  uint16_t string_bytes;
  uint32_t tag_flags;
  uint32_t string_type;

  uint16_t generator_frame;
  uint16_t generator_delegate;  // The one that it yields from.
  uint16_t generator_placeholder;
};

inline constexpr Layout kLayouts[] = {
#include "runtime/interpreters/php/layouts.inc"
};

}  // namespace profrt::interpreters::php

#endif  // PROFRT_RUNTIME_INTERPRETERS_PHP_LAYOUT_H_
