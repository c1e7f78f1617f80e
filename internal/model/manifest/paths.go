package manifest

import "strconv"

// At returns the value at a path in decoded JSON, or nil. An index in a list is a key of digits.
func At(node any, path []string) any {
	for _, key := range path {
		switch parent := node.(type) {
		case map[string]any:
			node = parent[key]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			node = parent[i]
		default:
			return nil
		}
	}
	return node
}

// Replace replaces the value at a path, if there is one. A nil value removes a key from its map, and leaves a null in a list.
func Replace(node any, path []string, value any) {
	if len(path) == 0 || At(node, path) == nil {
		return
	}
	key := path[len(path)-1]
	switch parent := At(node, path[:len(path)-1]).(type) {
	case map[string]any:
		if parent[key] = value; value == nil {
			delete(parent, key)
		}
	case []any:
		i, _ := strconv.Atoi(key) // At has found it.
		parent[i] = value
	}
}
