/* Prints Ruby's row of layouts.inc. layout.h says what the fields mean.
 *
 * It needs the VM's private headers. Up to 3.2 they are installed, as one file:
 *   scripts/interpreter_offsets.sh ruby -O -fwhole-program -include rb_mjit_min_header-3.1.2.h \
 *       $(pkg-config --cflags ruby)
 * For later versions, name Ruby's source, with its id.h made, before the installed headers:
 *   scripts/interpreter_offsets.sh ruby -ISOURCE $(pkg-config --cflags ruby)
 */
#include <ruby/version.h>

#ifndef RUBY_VM_CORE_H
#include <vm_core.h>
/* These need the one above. */
#include <internal/class.h>
#include <iseq.h>
#endif

#include "runtime/interpreters/offsets_row.h"

#define VERSION (RUBY_API_VERSION_MAJOR * 100 + RUBY_API_VERSION_MINOR)

static void PrintThreadsAndFrames(void) {
  ROW_OFFSET(context_stack, rb_execution_context_t, vm_stack);
  ROW_OFFSET(context_stack_words, rb_execution_context_t, vm_stack_size);
  ROW_OFFSET(context_frame, rb_execution_context_t, cfp);
  ROW_OFFSET(context_jump_target, rb_execution_context_t, tag);
  ROW_OFFSET(context_thread, rb_execution_context_t, thread_ptr);
#if VERSION >= 302
  ROW_OFFSET(thread_native, rb_thread_t, nt);
  ROW_OFFSET(native_id, struct rb_native_thread, thread_id);
#else
  ROW_VALUE(thread_native, 0);
  ROW_OFFSET(native_id, rb_thread_t, thread_id);
#endif

  ROW_VALUE(frame_size, sizeof(rb_control_frame_t));
  ROW_OFFSET(frame_pc, rb_control_frame_t, pc);
  ROW_OFFSET(frame_code, rb_control_frame_t, iseq);
  ROW_OFFSET(frame_scope, rb_control_frame_t, ep);
  ROW_VALUE(scope_flags, VM_ENV_DATA_INDEX_FLAGS * (int)sizeof(VALUE));
  ROW_VALUE(scope_outer, VM_ENV_DATA_INDEX_SPECVAL * (int)sizeof(VALUE));
  ROW_VALUE(scope_method, VM_ENV_DATA_INDEX_ME_CREF * (int)sizeof(VALUE));
  ROW_VALUE(outermost_flag, VM_ENV_FLAG_LOCAL);
  ROW_VALUE(called_from_c_flag, VM_FRAME_FLAG_FINISH);
  ROW_VALUE(kind_mask, VM_FRAME_MAGIC_MASK);
  ROW_VALUE(method_kind, VM_FRAME_MAGIC_METHOD);
  ROW_VALUE(block_kind, VM_FRAME_MAGIC_BLOCK);
  ROW_VALUE(class_kind, VM_FRAME_MAGIC_CLASS);
  ROW_VALUE(file_kind, VM_FRAME_MAGIC_TOP);
  ROW_VALUE(eval_kind, VM_FRAME_MAGIC_EVAL);
  ROW_VALUE(rescue_kind, VM_FRAME_MAGIC_RESCUE);
  ROW_VALUE(c_method_kind, VM_FRAME_MAGIC_CFUNC);
  ROW_VALUE(c_block_kind, VM_FRAME_MAGIC_IFUNC);
  ROW_VALUE(dummy_kind, VM_FRAME_MAGIC_DUMMY);
}

static void PrintCode(void) {
  ROW_OFFSET(code_body, rb_iseq_t, body);
  ROW_OFFSET(body_words, struct rb_iseq_constant_body, iseq_size);
  ROW_OFFSET(body_instructions, struct rb_iseq_constant_body, iseq_encoded);
  ROW_OFFSET(body_paths, struct rb_iseq_constant_body, location.pathobj);
  ROW_OFFSET(body_base_label, struct rb_iseq_constant_body, location.base_label);
  ROW_OFFSET(body_label, struct rb_iseq_constant_body, location.label);
  ROW_OFFSET(body_first_line, struct rb_iseq_constant_body, location.first_lineno);
  ROW_VALUE(first_line_shift, sizeof(((rb_iseq_location_t*)0)->first_lineno) == sizeof(VALUE));
  ROW_OFFSET(body_lines, struct rb_iseq_constant_body, insns_info.body);
  ROW_OFFSET(body_line_index, struct rb_iseq_constant_body, insns_info.succ_index_table);
  ROW_VALUE(given_path_index, PATHOBJ_PATH);
  ROW_VALUE(real_path_index, PATHOBJ_REALPATH);

  ROW_OFFSET(match_holder_method, struct vm_svar, cref_or_me);
  ROW_OFFSET(method_class, rb_callable_method_entry_t, defined_class);
  ROW_OFFSET(method_definition, rb_callable_method_entry_t, def);
  ROW_OFFSET(definition_code, rb_method_definition_t, body.iseq.iseqptr);
  ROW_OFFSET(definition_function, rb_method_definition_t, body.cfunc.func);
  ROW_OFFSET(definition_name, rb_method_definition_t, original_id);
  ROW_VALUE(last_operator_id, tLAST_OP_ID);
  ROW_VALUE(id_shift, RUBY_ID_SCOPE_SHIFT);
}

static void PrintObjects(void) {
  ROW_VALUE(type_mask, RUBY_T_MASK);
  ROW_VALUE(string_type, RUBY_T_STRING);
  ROW_VALUE(array_type, RUBY_T_ARRAY);
  ROW_VALUE(class_type, RUBY_T_CLASS);
  ROW_VALUE(module_type, RUBY_T_MODULE);
  ROW_VALUE(inclusion_type, RUBY_T_ICLASS);
  ROW_VALUE(moved_type, RUBY_T_MOVED);
  ROW_VALUE(internal_type_mask, RUBY_T_MASK | IMEMO_MASK << RUBY_FL_USHIFT);
  ROW_VALUE(code_type, RUBY_T_IMEMO | imemo_iseq << RUBY_FL_USHIFT);
  ROW_VALUE(method_type, RUBY_T_IMEMO | imemo_ment << RUBY_FL_USHIFT);
  ROW_VALUE(match_holder_type, RUBY_T_IMEMO | imemo_svar << RUBY_FL_USHIFT);
  ROW_OFFSET(object_class, struct RBasic, klass);
  /* The collector keeps struct RMoved to itself. Its only field follows the common two. */
  ROW_VALUE(moved_to, sizeof(struct RBasic));

  ROW_VALUE(string_apart_flag, RSTRING_NOEMBED);
#if VERSION >= 303
  ROW_OFFSET(string_size, struct RString, len);
#else
  ROW_OFFSET(string_size, struct RString, as.heap.len);
#endif
  ROW_OFFSET(string_pointer, struct RString, as.heap.ptr);
  ROW_OFFSET(string_inside, struct RString, as.embed.ary);
#if VERSION >= 302
  ROW_VALUE(string_size_mask, 0);
#else
  ROW_VALUE(string_size_mask, RSTRING_EMBED_LEN_MASK);
#endif

  ROW_VALUE(array_inside_flag, RARRAY_EMBED_FLAG);
  ROW_OFFSET(array_size, struct RArray, as.heap.len);
  ROW_OFFSET(array_pointer, struct RArray, as.heap.ptr);
  ROW_OFFSET(array_inside, struct RArray, as.ary);
  ROW_VALUE(array_size_mask, RARRAY_EMBED_LEN_MASK);
}

static void PrintClasses(void) {
  ROW_VALUE(singleton_flag, RUBY_FL_SINGLETON);
#if VERSION >= 303
  ROW_VALUE(class_name, sizeof(struct RClass) + offsetof(rb_classext_t, classpath));
  ROW_VALUE(class_attached,
            sizeof(struct RClass) + offsetof(rb_classext_t, as.singleton_class.attached_object));
#elif VERSION == 302
  ROW_VALUE(attached_id, id__attached__);
  ROW_VALUE(class_variables, sizeof(struct RClass) + offsetof(rb_classext_t, iv_ptr));
  ROW_VALUE(shape_id_shift, SHAPE_FLAG_SHIFT);
  ROW_OFFSET(shape_name, rb_shape_t, edge_name);
  ROW_OFFSET(shape_variable_count, rb_shape_t, next_iv_index);
  ROW_OFFSET(shape_parent, rb_shape_t, parent_id);
#else
  ROW_VALUE(attached_id, id__attached__);
  ROW_OFFSET(class_extension, struct RClass, ptr);
  ROW_OFFSET(extension_table, rb_classext_t, iv_tbl);
  ROW_OFFSET(table_begin, st_table, entries_start);
  ROW_OFFSET(table_end, st_table, entries_bound);
  ROW_OFFSET(table_entries, st_table, entries);
#endif
}

int main(void) {
  ROW_BEGIN(RUBY_API_VERSION_MAJOR, RUBY_API_VERSION_MINOR, "");
  PrintThreadsAndFrames();
  PrintCode();
  PrintObjects();
  PrintClasses();
  ROW_END();
  return 0;
}
