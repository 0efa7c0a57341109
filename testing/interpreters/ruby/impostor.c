/* Exports what Ruby does, as a version that must be refused. Reading it would abort. */
#include <stdlib.h>
#include <time.h>

#ifndef TEXT
#define TEXT "99.0.0"
#define MAJOR 99
#define MINOR 0
#define PATCH_LEVEL 0
#endif

const char ruby_version[] = TEXT;
const int ruby_api_version[] = {MAJOR, MINOR, 0};
const int ruby_patchlevel = PATCH_LEVEL;

void rb_iseq_line_no(void) { abort(); }

void ruby_init(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {
  }
}

int main(void) {
  ruby_init();
  return 0;
}
