/* Shaped like glibc from 2.41 on. Each function notes where it is, leaf first. */

#define NOTE_CALLER(place) (*(place) = __builtin_return_address(0))
#define WHOLE __attribute__((noipa)) /* NOLINT(clang-diagnostic-unknown-attributes) */
#define KEEP_FRAME() __asm__ volatile("")

WHOLE static void NoteLeaf(void** stack) { NOTE_CALLER(stack); }

WHOLE static void MakeCall(void** stack) {
  NoteLeaf(stack);
  NOTE_CALLER(stack + 1);
}

WHOLE static void MakeCancellableCall(void** stack) {
  MakeCall(stack);
  NOTE_CALLER(stack + 2);
}

/* It jumps, as on arm64. */
void __read(void** stack) { MakeCancellableCall(stack); } /* NOLINT(bugprone-reserved-identifier) */

void CallsHelper(void** stack) {
  MakeCancellableCall(stack);
  KEEP_FRAME();
}

void CallsRead(void** stack) {
  __read(stack);
  KEEP_FRAME();
}

void CallsReadByPointer(void** stack) {
  void (*volatile function)(void**) = __read;
  function(stack);
  KEEP_FRAME();
}
