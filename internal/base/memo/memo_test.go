package memo

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestConcurrentCallersShareOneComputation(t *testing.T) {
	var m Map[string, int]
	var calls atomic.Int32
	var wg sync.WaitGroup
	for range 32 {
		wg.Go(func() {
			if got, err := m.Get("k", func() (int, error) { calls.Add(1); return 7, nil }); got != 7 || err != nil {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	wg.Wait()
	if calls.Load() != 1 {
		t.Errorf("computed %d times", calls.Load())
	}
}

func TestBudgetEvictsOnlyIdleKeys(t *testing.T) {
	m := Map[int, int]{Budget: 4}
	calls := map[int]int{}
	get := func(key int) {
		if _, err := m.Get(key, func() (int, error) { calls[key]++; return key, nil }); err != nil {
			t.Fatal(err)
		}
	}
	for key := 1; key <= 100; key++ {
		get(0)
		get(key)
	}
	get(1)
	if calls[0] != 1 || calls[1] != 2 {
		t.Errorf("the busy key was computed %d times and the idle one %d; want 1 and 2", calls[0], calls[1])
	}
}
