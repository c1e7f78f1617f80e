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
)

// Input is one such thing, as a run read it.
type Input struct {
	// Name says what it is, for messages. With Qualifier, which is never shown, it identifies the Input in every run.
	Name, Qualifier string
	// Value is a commit, a version or a Digest. It is stored beside the branch, so it must hold no secret.
	Value string
	Kind  Kind
	// Reread returns the value that a run would read now. It may be nil.
	Reread func(context.Context) (string, error)
	// Compare orders Value and another value by their history, given what Reread returned. It may be nil.
	Compare func(ctx context.Context, other, now string) Order
}

// Kind says where an Input comes from, and so what it proves to read it again.
type Kind int

const (
	// Shared is read from a server that all runs share. If it is unchanged, no run has read a newer value.
	Shared Kind = iota
	// Copy is a file or clone on this machine. Another run may have been given a newer one.
	Copy
	// Setting is given along with the source commit, so the newer commit has the newer value.
	Setting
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
	inputs map[string]Input
}

// Add records an Input, unless one with its Key is already there.
func (l *Log) Add(in Input) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inputs == nil {
		l.inputs = map[string]Input{}
	}
	if _, known := l.inputs[in.Key()]; !known {
		l.inputs[in.Key()] = in
	}
}

// All returns the Inputs, in no order.
func (l *Log) All() []Input {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.inputs))
}
