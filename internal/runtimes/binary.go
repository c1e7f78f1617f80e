package runtimes

import (
	"crypto/sha256"
	"debug/elf"
	"errors"
	"os"
	"slices"
)

// CheckStatic fails for a program that can't start in an empty container, because it needs a dynamic loader.
func CheckStatic(binary string) error {
	if file, err := elf.Open(binary); err == nil {
		defer func() { _ = file.Close() }()
		if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			return errors.New("it is linked dynamically (it was not built with CGO_ENABLED=0)")
		}
	}
	return nil
}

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
