package source

// Files lists the files, links and submodules, in no order.
func (t *Tree) Files() (files []Entry) {
	for _, entry := range t.entries {
		if entry.Kind != Dir {
			files = append(files, entry)
		}
	}
	return files
}

// Blob returns the content behind an Entry's ID, and records nothing.
func (t *Tree) Blob(id string) ([]byte, error) { return t.content(id) }
