/* Exports what a libpython does, as a version that must be refused. Reading it would abort. */
#include <stdlib.h>
#include <time.h>

const char* Py_GetVersion(void) { abort(); }
void* PyInterpreterState_Head(void) { abort(); }
void* PyInterpreterState_Next(void) { abort(); }
void* PyInterpreterState_ThreadHead(void) { abort(); }
char PyCode_Type[1024];

#ifdef VERSION
const unsigned long Py_Version = VERSION;
#endif
#ifdef ALSO_EXPORTS
void ALSO_EXPORTS(void) {}
#endif

void Py_Initialize(void) {}
int Py_FinalizeEx(void) { return 0; }

int PyRun_SimpleString(const char* code) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {
  }
  return code == NULL;
}
