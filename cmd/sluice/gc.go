package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// tuneGC raises GOGC while the heap is small. By default, Go collects as soon as the garbage is as large as the live heap,
// which happens many times a second while rendering.
func tuneGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const allowedGarbage, minPercent, maxPercent = 192 << 20, 100, 800
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		metrics.Read(live)
		debug.SetGCPercent(int(min(max(100*allowedGarbage/(live[0].Value.Uint64()+1), minPercent), maxPercent)))
	}
}
