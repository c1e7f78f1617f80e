package worker

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"sync"

	"github.com/sluice-run/sluice/internal/base/memo"
)

// codec encodes values that each stand alone. A new gob encoder or decoder first compiles the type, which takes
// longer than a small render. So each value follows a primer that describes its type, and primed coders are kept.
type codec[T any] struct {
	encoders sync.Pool
	// decoders are by primer, which differs from process to process.
	decoders memo.Map[string, *sync.Pool]
}

// box lets T be a pointer.
type box[T any] struct{ Value T }

type encoder struct {
	*gob.Encoder
	buffer bytes.Buffer
	primer []byte
}

type decoder struct {
	*gob.Decoder
	reader bytes.Reader
}

func (c *codec[T]) encode(value T) ([]byte, error) {
	e, isPrimed := c.encoders.Get().(*encoder)
	if !isPrimed {
		e = &encoder{}
		e.Encoder = gob.NewEncoder(&e.buffer)
		if err := e.Encode(&box[T]{}); err != nil {
			return nil, err
		}
		e.primer = append(binary.AppendUvarint(nil, uint64(e.buffer.Len())), e.buffer.Bytes()...)
	}
	e.buffer.Reset()
	e.buffer.Write(e.primer)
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
	primer, rest := encoded[start:start+int(size)], encoded[start+int(size):]
	primed, _ := c.decoders.Get(string(primer), func() (*sync.Pool, error) { return &sync.Pool{}, nil })
	d, isPrimed := primed.Get().(*decoder)
	if !isPrimed {
		d = &decoder{}
		d.Decoder = gob.NewDecoder(&d.reader)
		d.reader.Reset(primer)
		if err := d.Decode(&box[T]{}); err != nil {
			return value, err
		}
	}
	var boxed box[T]
	d.reader.Reset(rest)
	if err := d.Decode(&boxed); err != nil {
		return value, err
	}
	primed.Put(d)
	return boxed.Value, nil
}
