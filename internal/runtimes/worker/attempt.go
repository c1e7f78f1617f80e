package worker

// Attempt is one try at a unit of a task's work.
type Attempt struct {
	// Number counts from 0.
	Number int
	// Runtime is where the task's Ops run.
	Runtime Executor
}
