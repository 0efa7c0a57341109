/* Links to libpython and uses its variables, so the loader moves those into the program. */
#include <Python.h>

int main(int argc, char** argv) {
  if (argc < 2 || PyCode_Type.tp_itemsize == 0 || PyUnicode_Type.tp_basicsize == 0) return 1;
  return Py_BytesMain(argc, argv);
}
