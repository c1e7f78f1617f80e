// Package input describes what a run reads that its source commit doesn't determine: a branch of another repository, a
// range of chart versions, an exported inventory. Publishing uses it to tell which of two runs is newer.
package input

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// Input is one such thing, as a run read it.
type Input struct {
	// Name says what it is, for messages. With Qualifier, which is never shown, it identifies the Input in every run.
	Name, Qualifier string
	// Value is a commit, a version or a Digest. It is stored beside the branch, so it must hold no secret.
	Value string
	Kind  Kind
	// Copied is when a Copy was last written, by this machine's clock. It is zero if that isn't known.
	Copied time.Time
	// Reread returns the value that a run would read now. It is nil if there is no reading it twice.
	Reread func(context.Context) (string, error)
	// Compare returns the age of Value against another value, going by their history. It may be nil.
	// now is what Reread returned, or empty.
	Compare func(ctx context.Context, other, now string) (Order, error)
}

// Kind says where an Input comes from, and so what it proves to read it again.
type Kind int

const (
	// Shared is read from a server that all runs share. If it is unchanged, no run has read a newer value.
	Shared Kind = iota
	// Copy is a file or clone on this machine. Another run may have been given a newer one.
	Copy
	// Pin is Shared, but the state records it for just the clusters that are pinned to it.
	Pin
	// Commit is a second commit that the run was started on. It may be old from the start, so only Compare counts.
	Commit
)

// Order is the age of one value compared with another.
type Order int

// The orders.
const (
	Unknown Order = iota
	Older
	Newer
	// Undecided leaves it to the other Inputs.
	Undecided
)

// Key identifies the Input in the branch's state. It is a digest, because a URL may contain a token.
func (i Input) Key() string { return Digest([]string{i.Name, i.Qualifier}) }

// Digest returns a Value for anything that can be encoded as JSON.
func Digest[T any](content T) string {
	encoded, err := json.Marshal(content)
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(encoded))
}

// Log collects Inputs. The zero value is ready for concurrent use.
type Log struct {
	mu     sync.Mutex
	inputs []Input
}

// Add records an Input.
func (l *Log) Add(in Input) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inputs = append(l.inputs, in)
}

// All returns what was added.
func (l *Log) All() []Input {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.inputs)
}

// Unique returns one Input for each Key, in order of Key. Files are known by their purpose, because CI jobs put them in
// temporary folders. So two can share a Key, and then count as one that changes when either does.
func Unique(inputs []Input) (unique []Input) {
	byKey := map[string]map[string]Input{}
	for _, in := range inputs {
		key := in.Key()
		if byKey[key] == nil {
			byKey[key] = map[string]Input{}
		}
		if _, known := byKey[key][in.Value]; !known {
			byKey[key][in.Value] = in
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		unique = append(unique, join(byKey[key]))
	}
	return unique
}

func join(byValue map[string]Input) Input {
	values := slices.Sorted(maps.Keys(byValue))
	joined := byValue[values[0]]
	if len(values) == 1 {
		return joined
	}
	joined.Value, joined.Compare = Digest(values), nil
	for _, in := range byValue {
		if in.Copied.After(joined.Copied) {
			joined.Copied = in.Copied
		}
	}
	joined.Reread = func(ctx context.Context) (_ string, err error) {
		now := slices.Clone(values)
		for i, value := range values {
			if reread := byValue[value].Reread; reread != nil && err == nil {
				now[i], err = reread(ctx)
			}
		}
		if now = slices.Compact(slices.Sorted(slices.Values(now))); len(now) == 1 {
			return now[0], err
		}
		return Digest(now), err
	}
	return joined
}
