// A Go program with cgo: goroutines that are preempted and collected, a caught fault, a child and
// every signal subscribed to. Prints the CPU seconds that it spent in main.burn.
package main

// #include <time.h>
// static double ThreadSeconds(void) {
//   struct timespec now;
//   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
//   return now.tv_sec + now.tv_nsec / 1e9;
// }
import "C"

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

//go:noinline
func burn(done chan<- uint64) {
	runtime.LockOSThread()
	start, state := C.ThreadSeconds(), uint64(1)
	for C.ThreadSeconds()-start < 0.15 {
		for i := 0; i < 1000000; i++ {
			state = state*6364136223846793005 + 1
		}
	}
	fmt.Println(C.ThreadSeconds() - start)
	done <- state
}

func survivesFault(pointer *int) (survives bool) {
	defer func() { survives = recover() != nil }()
	return *pointer == 0
}

func main() {
	signals := make(chan os.Signal, 10000)
	signal.Notify(signals)
	done := make(chan uint64)
	go burn(done)
	go burn(done)
	for i := 0; i < 10; i++ {
		runtime.GC()
		if !survivesFault(nil) || exec.Command("true").Run() != nil {
			panic("disturbed")
		}
	}
	<-done
	<-done
	for len(signals) > 0 {
		if got := <-signals; got != syscall.SIGURG && got != syscall.SIGCHLD {
			panic(got)
		}
	}
}
