package randomsync

import (
	"flag"
	"testing"
)

var (
	seed      = flag.Uint64("seed", 1, "the seed of the first history")
	histories = flag.Uint64("histories", 40, "how many histories to try, each with the next seed")
)

func TestRandomEditsAgainstTheModel(t *testing.T) {
	count := *histories
	if testing.Short() {
		count = min(count, 2)
	}
	var tally Tally
	for i := range count {
		trial := Trial{Seed: *seed + i, Rounds: 10, URL: repoURL, Sluice: newInMemory(t)}
		if err := trial.Run(&tally); err != nil {
			t.Error(err)
		}
	}
	t.Log(tally)
}
