/* Prints PHP's row of layouts.inc. layout.h says what the fields mean.
 *
 *   scripts/interpreter_offsets.sh php $(php-config --includes)
 */
#define _GNU_SOURCE

#include <php.h>
#include <zend_generators.h>

#include "runtime/interpreters/offsets_row.h"

int main(void) {
  ROW_BEGIN(PHP_MAJOR_VERSION, PHP_MINOR_VERSION, "");

  ROW_OFFSET(globals_frame, zend_executor_globals, current_execute_data);
  ROW_OFFSET(globals_jump_target, zend_executor_globals, bailout);
  ROW_OFFSET(globals_throwing_op, zend_executor_globals, opline_before_exception);
  ROW_OFFSET(globals_exception_ops, zend_executor_globals, exception_op);
  ROW_VALUE(exception_ops_size, sizeof(((zend_executor_globals*)0)->exception_op));

  ROW_OFFSET(frame_op, zend_execute_data, opline);
  ROW_OFFSET(frame_function, zend_execute_data, func);
  ROW_OFFSET(frame_object, zend_execute_data, This.value.obj);
  ROW_OFFSET(frame_flags, zend_execute_data, This.u1.type_info);
  ROW_OFFSET(frame_caller, zend_execute_data, prev_execute_data);
  ROW_VALUE(called_from_c_flag, ZEND_CALL_TOP);

  ROW_OFFSET(function_type, zend_function, common.type);
  ROW_OFFSET(function_flags, zend_function, common.fn_flags);
  ROW_OFFSET(function_name, zend_function, common.function_name);
  ROW_OFFSET(function_class, zend_function, common.scope);
  ROW_OFFSET(function_handler, zend_function, internal_function.handler);
  ROW_OFFSET(function_ops, zend_function, op_array.opcodes);
  ROW_OFFSET(function_op_count, zend_function, op_array.last);
  ROW_OFFSET(function_file, zend_function, op_array.filename);
  ROW_OFFSET(function_first_line, zend_function, op_array.line_start);
  ROW_VALUE(internal_type, ZEND_INTERNAL_FUNCTION);
  ROW_VALUE(user_type, ZEND_USER_FUNCTION);
  ROW_VALUE(eval_type, ZEND_EVAL_CODE);
  ROW_VALUE(trampoline_flag, ZEND_ACC_CALL_VIA_TRAMPOLINE);

  ROW_VALUE(op_size, sizeof(zend_op));
  ROW_OFFSET(op_line, zend_op, lineno);
  ROW_OFFSET(op_code, zend_op, opcode);
  ROW_VALUE(exception_code, ZEND_HANDLE_EXCEPTION);

  ROW_OFFSET(class_name, zend_class_entry, name);

  ROW_OFFSET(string_tag, zend_string, gc.u.type_info);
  ROW_OFFSET(string_size, zend_string, len);
  ROW_OFFSET(string_bytes, zend_string, val);
  ROW_VALUE(tag_flags, GC_FLAGS_MASK);
  ROW_VALUE(string_type, IS_STRING);

  ROW_OFFSET(generator_frame, zend_generator, execute_data);
  ROW_OFFSET(generator_delegate, zend_generator, node.parent);
  ROW_OFFSET(generator_placeholder, zend_generator, execute_fake);

  ROW_END();
  return 0;
}
