package runtimes

import (
	"crypto/sha256"
	"debug/elf"
	"os"
)

// BuildID returns bytes that identify the build of a Go program.
func BuildID(binary string) ([]byte, error) {
	if file, err := elf.Open(binary); err == nil {
		defer func() { _ = file.Close() }()
		// Using the linker's build id avoids reading a hundred megabytes.
		if note := file.Section(".note.go.buildid"); note != nil && note.Size > sha256.Size {
			return note.Data()
		}
	}
	return os.ReadFile(binary)
}
