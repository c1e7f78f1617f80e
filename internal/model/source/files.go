package source

// Files lists the files, links and submodules, in no particular order.
func (t *Tree) Files() (files []Entry) {
	for _, entry := range t.entries {
		if entry.Kind != Dir {
			files = append(files, entry)
		}
	}
	return files
}

// Blob returns the content for an Entry's ID. It doesn't record the read.
func (t *Tree) Blob(id string) ([]byte, error) { return t.content(id) }
