package worker

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// The protocol is one gob stream in each direction. A worker receives Units, and sends a handshake and then Responses.

type handshake struct{ Version string }

// Unit is one call of an Op, as it is sent to a worker.
type Unit struct {
	ID int
	// Op is empty in the Unit that ends a batch.
	Op     string
	Input  []byte
	Files  Files
	Limits Limits
	// Concurrent lets the worker start the next Unit at once. PackObjects asks for the result's objects in Response.Packed.
	Concurrent, PackObjects bool

	// CachedIDs lists further Files that the worker already has from earlier Units.
	CachedIDs []string
	// Reset tells the worker to drop the files from earlier Units.
	Reset bool
}

// Response is a worker's result for one Unit.
type Response struct {
	ID     int
	Output []byte
	Err    string
	// Exceeded is the limit that the Unit exceeded, if any. The worker then exits.
	Exceeded limit
	Limits   Limits

	Packed  objectBatch
	objects []manifest.Object
}

// Result returns the output, or the failure as an error.
func (r Response) Result() ([]byte, error) {
	switch {
	case r.Exceeded != "":
		return nil, r.Limits.finding(r.Exceeded)
	case r.Err != "":
		return nil, errors.New(r.Err)
	}
	return r.Output, nil
}

// RanOutOfMemory reports whether the memory limit was exceeded. Earlier Units may have contributed to that.
func (r Response) RanOutOfMemory() bool { return r.Exceeded == memoryLimit }

// NewUnit returns a Unit with limits. If ctx has a deadline, the deadline replaces the CPU limit.
func NewUnit(ctx context.Context, op string, input []byte, files Files, memory int64) Unit {
	unit := Unit{Op: op, Input: input, Files: files, Limits: Limits{Memory: cmp.Or(memory, DefaultMemory)}}
	if _, hasDeadline := ctx.Deadline(); !hasDeadline {
		unit.Limits.CPU = DefaultCPU
	}
	return unit
}

type versionMismatch struct{ theirs, ours string }

func (v versionMismatch) Error() string {
	return fmt.Sprintf("its Sluice is version %s and this one is %s; name an image of the same version", v.theirs, v.ours)
}

func readHandshake(from *gob.Decoder, version string) error {
	var hello handshake
	if err := from.Decode(&hello); err != nil {
		return err
	}
	if hello.Version != version {
		// gob would silently drop the fields that the two versions don't share.
		return versionMismatch{hello.Version, version}
	}
	return nil
}

// sender writes Units, and leaves out the files that the worker already has.
type sender struct {
	encoder *gob.Encoder
	sent    map[string]bool
	stored  int64
}

func (s *sender) send(unit Unit) error {
	if s.sent == nil || s.stored > unit.Limits.cacheSize() {
		s.sent, s.stored, unit.Reset = map[string]bool{}, 0, true
	}
	unsent := Files{}
	for id, content := range unit.Files {
		if s.sent[id] {
			unit.CachedIDs = append(unit.CachedIDs, id)
		} else {
			unsent[id], s.sent[id] = content, true
			s.stored += int64(len(id) + len(content))
		}
	}
	unit.Files = unsent
	return s.encoder.Encode(unit)
}

// WriteBatch writes the whole stdin of a worker, for runtimes that have no interactive connection.
func WriteBatch(to io.Writer, units []Unit) error {
	s := sender{encoder: gob.NewEncoder(to)}
	for _, unit := range units {
		if err := s.send(unit); err != nil {
			return err
		}
	}
	return s.encoder.Encode(Unit{})
}

// ReadBatch reads the stdout of such a worker. If it died or exceeded a limit, there are fewer Responses than Units.
func ReadBatch(from io.Reader, version string) ([]Response, error) {
	decoder := gob.NewDecoder(from)
	if err := readHandshake(decoder, version); err != nil {
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	var responses []Response
	for next := (Response{}); decoder.Decode(&next) == nil; next = (Response{}) {
		responses = append(responses, next)
	}
	return responses, nil
}
