/* Stands in for an interpreter that is loaded late, in interpreter_module_test.cc. */
int plugin_variable;
static __thread int local;

void* AddressOfLocal(void) { return &local; }
