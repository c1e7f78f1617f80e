package worker

import (
	"errors"
	"slices"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Most documents are the same on every cluster. Each comes back from a worker once, and is shared from then on.

// parcel is objects without the documents that the run has already.
type parcel struct {
	// Objects have no Document. Numbers say which is each one's, counting all that were sent.
	Objects []manifest.Object
	Numbers []int
	New     []*manifest.Document
	// Forget starts the count again.
	Forget bool
}

// packer is the worker's side.
type packer struct {
	numbers map[*manifest.Document]int
	size    int64
}

func (p *packer) pack(objects []manifest.Object, limits Limits) (packed parcel) {
	if p.numbers == nil || p.size > limits.store() {
		p.numbers, p.size, packed.Forget = map[*manifest.Document]int{}, 0, true
	}
	packed.Objects = slices.Clone(objects)
	for i, object := range objects {
		number, isSent := p.numbers[object.Document]
		if !isSent {
			const overhead = 1 << 10
			number = len(p.numbers)
			p.numbers[object.Document] = number
			p.size += int64(len(object.YAML) + len(object.JSON) + overhead)
			packed.New = append(packed.New, object.Document)
		}
		packed.Objects[i].Document, packed.Numbers = nil, append(packed.Numbers, number)
	}
	return packed
}

// unpacker is the run's side.
type unpacker struct{ documents []*manifest.Document }

func (u *unpacker) unpack(packed parcel) ([]manifest.Object, error) {
	if packed.Forget {
		u.documents = nil
	}
	u.documents = append(u.documents, packed.New...)
	isUnknown := func(number int) bool { return number < 0 || number >= len(u.documents) }
	if len(packed.Numbers) != len(packed.Objects) || slices.ContainsFunc(packed.Numbers, isUnknown) {
		return nil, errors.New("it named a document that it never sent")
	}
	for i, number := range packed.Numbers {
		packed.Objects[i].Document = u.documents[number]
	}
	return packed.Objects, nil
}
