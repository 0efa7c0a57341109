/* Links to libpython and uses its variables, so the loader moves those into the program. */
extern char PyCode_Type[], PyUnicode_Type[];
int Py_BytesMain(int argc, char** argv);

void* volatile used;

int main(int argc, char** argv) {
  used = PyCode_Type;
  used = PyUnicode_Type;
  return Py_BytesMain(argc, argv);
}
