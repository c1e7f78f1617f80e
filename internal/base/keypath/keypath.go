// Package keypath parses and formats the path to a nested value, such as ingress.annotations["example.com/tier"].
package keypath

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var unquotedKey = regexp.MustCompile(`^[\pL\pN_-]+$`)

// Join appends a map key to a path, and quotes the key if necessary.
func Join(path, key string) string {
	switch {
	case !unquotedKey.MatchString(key):
		return path + "[" + strconv.Quote(key) + "]"
	case path == "":
		return key
	}
	return path + "." + key
}

// Format joins keys into a path that Parse accepts.
func Format(keys []string) (path string) {
	for _, key := range keys {
		path = Join(path, key)
	}
	return path
}

var firstKey = regexp.MustCompile(`^(?:\.?\[("(?:[^"\\]|\\.)*")\]|\[(\d+)\]|\.?("(?:[^"\\]|\\.)*")|\.?((?:[^.\[\\"]|\\.)+))`)

// Parse splits a path into keys. A key with a dot must be quoted, or escaped as in Helm's --set. A list index becomes a key of digits.
func Parse(path string) (keys []string, err error) {
	for rest := strings.TrimPrefix(path, ".Values."); rest != "" || keys == nil; {
		parts := firstKey.FindStringSubmatch(rest)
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
