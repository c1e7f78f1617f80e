package fleet

// DeclaredUse says how the Applications of application and module blocks use a fleet's layers.
// The check for unknown keys needs it, so that it doesn't take their keys for mistakes.
type DeclaredUse struct {
	// Any is true if there is such an Application.
	Any bool
	// Charts are the folders of the charts that read whole layers. Unlisted is true if other charts may too.
	Charts   []string
	Unlisted bool
}
