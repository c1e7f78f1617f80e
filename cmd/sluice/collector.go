package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector leaves room for garbage while the heap is small. Go allows only as much as is live,
// and so collects many times a second at the rate that rendering allocates.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const garbage, leastPercent, mostPercent = 192 << 20, 100, 800
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		metrics.Read(live)
		debug.SetGCPercent(int(min(max(100*garbage/(live[0].Value.Uint64()+1), leastPercent), mostPercent)))
	}
}
