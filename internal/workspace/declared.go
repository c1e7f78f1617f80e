package workspace

// Declared says what declared Applications read of a fleet's layers, so that their keys aren't taken for mistakes.
// It is complete once the tasks are decoded.
type Declared struct {
	// Only, if set before that, names the files whose application and module blocks are all that is wanted.
	Only []string
	// Any is whether there is such an Application.
	Any bool
	// Charts are the folders of the charts that take whole layers, and Unlisted is whether another chart may.
	Charts   []string
	Unlisted bool
}
