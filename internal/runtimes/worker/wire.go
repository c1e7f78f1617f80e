package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// The wire is a gob stream each way: Units to a worker, and from it a greeting and then Answers.

type greeting struct{ Version string }

// Unit is a piece of work on its way to a worker.
type Unit struct {
	ID int
	// Op is empty in the Unit that ends a batch.
	Op     string
	Input  []byte
	Files  Files
	Limits Limits
	// Concurrent lets the worker start on the next Unit at once. Parcel asks for the Answer's objects in one.
	Concurrent, Parcel bool

	// Known are the ids of more Files, which were sent before.
	Known []string
	// Forget tells the worker to drop the files that it was sent before.
	Forget bool
}

// Answer is what a worker made of a Unit.
type Answer struct {
	ID     int
	Output []byte
	Err    string
	// Overran is the limit that the Unit broke. Then the worker answers no more.
	Overran limit
	Limits  Limits

	Parcel  parcel
	objects []manifest.Object
}

// Result is the Answer as Runtime.Exchange returns it.
func (a Answer) Result() ([]byte, error) {
	switch {
	case a.Overran != "":
		return nil, a.Limits.finding(a.Overran)
	case a.Err != "":
		return nil, errors.New(a.Err)
	}
	return a.Output, nil
}

// RanOutOfMemory reports an overrun that earlier Units may have had a part in.
func (a Answer) RanOutOfMemory() bool { return a.Overran == memoryLimit }

// NewUnit puts limits on the arguments of Runtime.Exchange. A deadline on ctx stands in for the limit on CPU time.
func NewUnit(ctx context.Context, op string, input []byte, files Files, memory int64) Unit {
	unit := Unit{Op: op, Input: input, Files: files, Limits: Limits{Memory: memory}}
	if memory == 0 {
		unit.Limits.Memory = DefaultMemory
	}
	if _, isTimed := ctx.Deadline(); !isTimed {
		unit.Limits.CPU = DefaultCPU
	}
	return unit
}

type otherVersion struct{ theirs, ours string }

func (v otherVersion) Error() string {
	return fmt.Sprintf("its Sluice is version %s and this one is %s; name an image of the same version", v.theirs, v.ours)
}

func readGreeting(from *gob.Decoder, version string) error {
	var hello greeting
	if err := from.Decode(&hello); err != nil {
		return err
	}
	if hello.Version != version {
		// gob would quietly drop the fields that the two don't share.
		return otherVersion{hello.Version, version}
	}
	return nil
}

// sender writes Units, each with only those files that the worker lacks.
type sender struct {
	encoder *gob.Encoder
	sent    map[string]bool
	stored  int64
}

func (s *sender) send(unit Unit) error {
	if s.sent == nil || s.stored > unit.Limits.store() {
		s.sent, s.stored, unit.Forget = map[string]bool{}, 0, true
	}
	lacking := Files{}
	for id, content := range unit.Files {
		if s.sent[id] {
			unit.Known = append(unit.Known, id)
		} else {
			lacking[id], s.sent[id] = content, true
			s.stored += int64(len(id) + len(content))
		}
	}
	unit.Files = lacking
	return s.encoder.Encode(unit)
}

// WriteBatch writes the whole standard input of a worker that can't be conversed with.
func WriteBatch(to io.Writer, units []Unit) error {
	s := sender{encoder: gob.NewEncoder(to)}
	for _, unit := range units {
		if err := s.send(unit); err != nil {
			return err
		}
	}
	return s.encoder.Encode(Unit{})
}

// ReadBatch reads the standard output of such a worker. If that died or overran, the Answers are fewer than the Units.
func ReadBatch(from io.Reader, version string) ([]Answer, error) {
	decoder := gob.NewDecoder(from)
	if err := readGreeting(decoder, version); err != nil {
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	var answers []Answer
	for next := (Answer{}); decoder.Decode(&next) == nil; next = (Answer{}) {
		answers = append(answers, next)
	}
	return answers, nil
}
