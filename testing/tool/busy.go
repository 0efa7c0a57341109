// Writes a CPU profile and a heap profile with Go's own runtime: busy CPU_FILE HEAP_FILE.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
	"time"
)

var kept [][]string

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func work(context.Context) {
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		words := make([]string, 2000)
		for i := range words {
			words[i] = fmt.Sprintf("%x", sha256.Sum256([]byte{byte(i), byte(fibonacci(10))}))
		}
		sort.Strings(words)
		kept = append(kept, words)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	cpu, err := os.Create(os.Args[1])
	check(err)
	check(pprof.StartCPUProfile(cpu))
	pprof.Do(context.Background(), pprof.Labels("route", "/a"), work)
	pprof.Do(context.Background(), pprof.Labels("route", "/b"), work)
	pprof.StopCPUProfile()
	heap, err := os.Create(os.Args[2])
	check(err)
	runtime.GC()
	check(pprof.WriteHeapProfile(heap))
}
