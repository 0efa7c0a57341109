// A Go program with cgo that works for a while, and then replaces itself by its arguments.
package main

// #include <time.h>
import "C"

import (
	"os"
	"syscall"
)

func main() {
	for C.clock() < C.CLOCKS_PER_SEC/10 {
	}
	panic(syscall.Exec(os.Args[1], os.Args[1:], os.Environ()))
}
