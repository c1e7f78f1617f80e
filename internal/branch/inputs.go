package branch

import "time"

// FirstRead is what a run found when it first read the branch. What differs from it later is the work of an overlapping run.
type FirstRead struct {
	Snapshot
	// RunStarted and Ended enclose the time in which another run could have published unnoticed.
	RunStarted, Ended time.Time
}
