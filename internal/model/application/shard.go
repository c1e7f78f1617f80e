package application

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Shard is one of several parts of a fleet. Each cluster belongs to exactly one shard. The zero Shard is the whole fleet.
type Shard struct {
	// Number counts from 1, and Of is the number of shards.
	Number, Of uint64
}

// IsWhole reports whether the shard is the whole fleet.
func (s Shard) IsWhole() bool { return s.Of <= 1 }

// Has reports whether a cluster belongs to the shard. Only the name counts, so a deleted cluster still belongs to one shard.
// The hash must never change: the branch's state and jobs that run other Sluice releases rely on it.
func (s Shard) Has(cluster string) bool {
	if s.IsWhole() {
		return true
	}
	digest := sha256.Sum256([]byte(cluster))
	return binary.BigEndian.Uint64(digest[:])%s.Of == s.Number-1
}

// Set parses "I/N". Set, String and Type implement pflag.Value.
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

// Type returns the name of the flag's value in help text.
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
