// Where one minor version of Ruby keeps what the reader needs. offsets.c gives each field's name in
// Ruby's headers.
#ifndef PROFRT_RUNTIME_INTERPRETERS_RUBY_LAYOUT_H_
#define PROFRT_RUNTIME_INTERPRETERS_RUBY_LAYOUT_H_

#include <cstdint>

namespace profrt::interpreters::ruby {

struct Layout {
  char abi[8] = {};

  // Each Fiber has an execution context, whose frames grow down from the end of its stack.
  uint16_t context_stack;
  uint16_t context_stack_words;
  uint16_t context_frame;
  uint16_t context_jump_target;  // For an exception. It lies on the native stack.
  uint16_t context_thread;
  uint16_t thread_native;  // 0 where the thread itself has native_id.
  uint16_t native_id;

  uint16_t frame_size;
  uint16_t frame_pc;
  uint16_t frame_code;
  uint16_t frame_scope;
  // A scope holds local variables. A block's leads out to that of the method around it.
  int16_t scope_flags;
  int16_t scope_outer;
  int16_t scope_method;
  uint32_t outermost_flag;
  uint32_t called_from_c_flag;
  uint32_t kind_mask;
  uint32_t method_kind;
  uint32_t block_kind;
  uint32_t class_kind;
  uint32_t file_kind;
  uint32_t eval_kind;
  uint32_t rescue_kind;
  uint32_t c_method_kind;
  uint32_t c_block_kind;
  uint32_t dummy_kind;

  uint16_t code_body;
  uint16_t body_words;  // 32 bits.
  uint16_t body_instructions;
  uint16_t body_paths;       // A string, or an array of two.
  uint16_t body_base_label;  // "settle"
  uint16_t body_label;       // "block in settle"
  uint16_t body_first_line;  // 32 bits.
  uint8_t first_line_shift;
  uint16_t body_lines;  // Only to be prefetched, as is the next.
  uint16_t body_line_index;
  uint8_t given_path_index;
  uint8_t real_path_index;

  uint16_t match_holder_method;  // Setting $~ puts such a holder in scope_method's place.
  uint16_t method_class;
  uint16_t method_definition;
  uint16_t definition_code;
  uint16_t definition_function;  // Of a C method.
  uint16_t definition_name;      // An id.
  uint32_t last_operator_id;
  uint8_t id_shift;

  // Every object starts with its flags.
  uint32_t type_mask;
  uint32_t string_type;
  uint32_t array_type;
  uint32_t class_type;
  uint32_t module_type;
  uint32_t inclusion_type;  // Stands for a module among a class's ancestors.
  uint32_t moved_type;
  uint32_t internal_type_mask;
  uint32_t code_type;
  uint32_t method_type;
  uint32_t match_holder_type;
  uint16_t object_class;
  uint16_t moved_to;

  // Short contents lie inside the object, and their size, where there is a mask, in its flags.
  uint32_t string_apart_flag;
  uint16_t string_size;
  uint16_t string_pointer;
  uint16_t string_inside;
  uint32_t string_size_mask;
  uint32_t array_inside_flag;
  uint16_t array_size;
  uint16_t array_pointer;
  uint16_t array_inside;
  uint32_t array_size_mask;

  // A class has a name, and a singleton class the object that it is attached to.
  uint32_t singleton_flag;
  // From 3.3 these are fields.
  uint16_t class_name = 0;
  uint16_t class_attached = 0;
  // Before that they are hidden instance variables.
  uint32_t attached_id = 0;
  // In 3.2 a chain of shapes says where each variable is.
  uint16_t class_variables = 0;
  uint8_t shape_id_shift = 0;
  uint16_t shape_name = 0;
  uint16_t shape_variable_count = 0;  // 32 bits.
  uint16_t shape_parent = 0;          // 32 bits.
  // In 3.1 they are in a table.
  uint16_t class_extension = 0;
  uint16_t extension_table = 0;
  uint16_t table_begin = 0;
  uint16_t table_end = 0;
  uint16_t table_entries = 0;
};

inline constexpr Layout kLayouts[] = {
#include "runtime/interpreters/ruby/layouts.inc"
};

}  // namespace profrt::interpreters::ruby

#endif  // PROFRT_RUNTIME_INTERPRETERS_RUBY_LAYOUT_H_
