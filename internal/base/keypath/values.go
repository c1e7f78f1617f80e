package keypath

import "strconv"

// Descend follows path as far as it exists, and returns the value there and the number of keys followed.
func Descend(value any, path []string) (found any, depth int) {
	for depth, key := range path {
		var next any
		var exists bool
		switch parent := value.(type) {
		case map[string]any:
			next, exists = parent[key]
		case []any:
			index, err := strconv.Atoi(key)
			if exists = err == nil && index >= 0 && index < len(parent); exists {
				next = parent[index]
			}
		}
		if !exists {
			return value, depth
		}
		value = next
	}
	return value, len(path)
}

// At returns the value at a path in decoded JSON, or nil. An index in a list is a key of digits.
func At(value any, path []string) any {
	if found, depth := Descend(value, path); depth == len(path) {
		return found
	}
	return nil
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
