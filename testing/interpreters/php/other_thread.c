/* A thread that PHP knows nothing of, as a library may start. It works in PHP's own code. */
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>

static void* Work(void* function) {
  static const char kText[4096];
  prctl(PR_SET_NAME, "foreign");
  for (;;) ((unsigned long (*)(const char*, size_t))function)(kText, sizeof kText);
  return NULL;
}

int start_thread(void) {
  pthread_t thread;
  return pthread_create(&thread, NULL, Work, dlsym(dlopen(NULL, RTLD_LAZY), "zend_hash_func"));
}
