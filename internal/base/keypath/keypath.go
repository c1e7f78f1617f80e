// Package keypath reads and writes the path to a value, such as ingress.annotations["example.com/tier"].
package keypath

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var plain = regexp.MustCompile(`^[\pL\pN_-]+$`)

// Join adds a map's key to a path.
func Join(path, key string) string {
	switch {
	case !plain.MatchString(key):
		return path + "[" + strconv.Quote(key) + "]"
	case path == "":
		return key
	}
	return path + "." + key
}

// Format writes a path of keys.
func Format(keys []string) (path string) {
	for _, key := range keys {
		path = Join(path, key)
	}
	return path
}

var step = regexp.MustCompile(`^(?:\.?\[("(?:[^"\\]|\\.)*")\]|\[(\d+)\]|\.?("(?:[^"\\]|\\.)*")|\.?((?:[^.\[\\"]|\\.)+))`)

// Parse reads a path. A dot in a key is quoted, or escaped as for Helm's --set. An index is a key of digits.
func Parse(path string) (keys []string, err error) {
	for rest := strings.TrimPrefix(path, ".Values."); rest != "" || keys == nil; {
		parts := step.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf(`%q is not a key such as image.tag, ports[0] or labels["example.com/tier"]`, path)
		}
		key := parts[2] + strings.ReplaceAll(parts[4], `\.`, ".")
		if quoted := parts[1] + parts[3]; quoted != "" {
			if key, err = strconv.Unquote(quoted); err != nil {
				return nil, fmt.Errorf("%s in the key is not a valid string", quoted)
			}
		}
		keys, rest = append(keys, key), rest[len(parts[0]):]
	}
	return keys, nil
}
