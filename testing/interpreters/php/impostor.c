/* Exports what PHP does, as a version that must be refused. Its globals lead nowhere. */
#include <stddef.h>
#include <string.h>
#include <time.h>

char executor_globals[4096];
static const char* volatile banner;

const char* get_zend_version(void) { return banner; }

void execute_ex(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {
  }
}

int main(int argc, char** argv) {
  memset(executor_globals, 0x10, sizeof executor_globals);
  execute_ex(); /* PHP, too, has no banner at first. */
  banner = argv[argc - 1];
  execute_ex();
  return 0;
}
