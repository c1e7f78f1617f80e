package application

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Shard is one of several parts of a fleet, each of whole clusters. The zero Shard is all of it.
type Shard struct {
	// Number counts from 1.
	Number, Of uint64
}

// IsWhole reports whether there is no other part.
func (s Shard) IsWhole() bool { return s.Of <= 1 }

// Has goes by the name alone, so one shard answers for a cluster even after it has gone.
// The hash must never change: the branch's state and the jobs of other releases rely on it.
func (s Shard) Has(cluster string) bool {
	if s.IsWhole() {
		return true
	}
	digest := sha256.Sum256([]byte(cluster))
	return binary.BigEndian.Uint64(digest[:])%s.Of == s.Number-1
}

// Set reads "I/N". With String and Type it makes a Shard a flag.
func (s *Shard) Set(text string) error {
	before, after, _ := strings.Cut(text, "/")
	number, badNumber := strconv.ParseUint(strings.TrimSpace(before), 10, 32)
	of, badOf := strconv.ParseUint(strings.TrimSpace(after), 10, 32)
	if badNumber != nil || badOf != nil || number < 1 || number > of {
		return errors.New("write I/N with I from 1 to N, as in 1/4")
	}
	*s = Shard{number, of}
	return nil
}

func (s Shard) String() string {
	if s.Of == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Number, s.Of)
}

// Type names the flag's value.
func (Shard) Type() string { return "shard" }

// MarshalText implements encoding.TextMarshaler.
func (s Shard) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Shard) UnmarshalText(text []byte) error {
	if *s = (Shard{}); len(text) == 0 {
		return nil
	}
	return s.Set(string(text))
}
