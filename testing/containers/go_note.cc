// The note in which Go's linker puts its build id.

asm(R"(
  .pushsection .note.go.buildid, "a", @note
  .balign 4
  .long 4, 4, 4
  .ascii "Go\0\0test"
  .popsection
)");
