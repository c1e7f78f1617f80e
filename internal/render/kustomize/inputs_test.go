package kustomize

import "testing"

func TestCheckSeparators(t *testing.T) {
	for text, isDropped := range map[string]bool{
		"a: 1\n---\nb: 2\n":                             false,
		"a: 1\r\n---\r\nb: 2\r\n":                       false,
		"a: 1\n...\n---\nb: 2\n...\n":                   false,
		"{a: 1}\n---\n{b: 2}\n":                         false,
		"\xff\xfea\x00\n\x00":                           false,
		"a: 1\n...\nb: 2\n":                             true,
		"a: 1\r---\rb: 2\r":                             true,
		"{\"a\": 1}\n{\"b\": 2}\n":                      true,
		"\xff\xfea\x00\n\x00-\x00-\x00-\x00\n\x00b\x00": true,
	} {
		if err := checkSeparators("f", []byte(text)); (err != nil) != isDropped {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
