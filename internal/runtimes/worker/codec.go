package worker

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
)

// codec encodes self-contained gob values. A new gob encoder or decoder compiles the type first, which takes longer than
// a small render. So each value is prefixed with a header that describes its type, and encoders and decoders are reused.
type codec[T any] struct {
	encoders sync.Pool
	// decoders are keyed by type header, which differs between processes.
	decoders memo.Map[string, *sync.Pool]
}

// box lets T be a pointer.
type box[T any] struct{ Value T }

type encoder struct {
	*gob.Encoder
	buffer     bytes.Buffer
	typeHeader []byte
}

type decoder struct {
	*gob.Decoder
	reader bytes.Reader
}

func (c *codec[T]) encode(value T) ([]byte, error) {
	e, isReused := c.encoders.Get().(*encoder)
	if !isReused {
		e = &encoder{}
		e.Encoder = gob.NewEncoder(&e.buffer)
		if err := e.Encode(&box[T]{}); err != nil {
			return nil, err
		}
		e.typeHeader = append(binary.AppendUvarint(nil, uint64(e.buffer.Len())), e.buffer.Bytes()...)
	}
	e.buffer.Reset()
	e.buffer.Write(e.typeHeader)
	if err := e.Encode(&box[T]{value}); err != nil {
		return nil, err
	}
	defer c.encoders.Put(e)
	return bytes.Clone(e.buffer.Bytes()), nil
}

func (c *codec[T]) decode(encoded []byte) (value T, err error) {
	size, start := binary.Uvarint(encoded)
	if start <= 0 || size > uint64(len(encoded)-start) {
		return value, errors.New("a message to or from a worker is cut short")
	}
	typeHeader, rest := encoded[start:start+int(size)], encoded[start+int(size):]
	decoders, _ := c.decoders.Get(string(typeHeader), func() (*sync.Pool, error) { return &sync.Pool{}, nil })
	d, isReused := decoders.Get().(*decoder)
	if !isReused {
		d = &decoder{}
		d.Decoder = gob.NewDecoder(&d.reader)
		d.reader.Reset(typeHeader)
		if err := d.Decode(&box[T]{}); err != nil {
			return value, err
		}
	}
	var boxed box[T]
	d.reader.Reset(rest)
	if err := d.Decode(&boxed); err != nil {
		return value, err
	}
	decoders.Put(d)
	return boxed.Value, nil
}
