package worker

import (
	"errors"
	"slices"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Most YAML documents are the same on every cluster. A worker sends each one once, and refers to it by index after that.

// objectBatch is a list of objects, without the documents that the worker has already sent.
type objectBatch struct {
	// Objects have no Document. Indexes has each one's position among all the documents sent so far.
	Objects []manifest.Object
	Indexes []int
	New     []*manifest.Document
	// Reset is true if the receiver must drop the earlier documents. Indexes then start from zero.
	Reset bool
}

// packer builds objectBatches in the worker.
type packer struct {
	indexes map[*manifest.Document]int
	size    int64
}

func (p *packer) pack(objects []manifest.Object, limits Limits) (packed objectBatch) {
	if p.indexes == nil || p.size > limits.cacheSize() {
		p.indexes, p.size, packed.Reset = map[*manifest.Document]int{}, 0, true
	}
	packed.Objects = slices.Clone(objects)
	for i, object := range objects {
		index, isSent := p.indexes[object.Document]
		if !isSent {
			const overhead = 1 << 10
			index = len(p.indexes)
			p.indexes[object.Document] = index
			p.size += int64(len(object.YAML) + len(object.JSON) + overhead)
			packed.New = append(packed.New, object.Document)
		}
		packed.Objects[i].Document, packed.Indexes = nil, append(packed.Indexes, index)
	}
	return packed
}

// unpacker restores the objects in the main process.
type unpacker struct{ documents []*manifest.Document }

func (u *unpacker) unpack(packed objectBatch) ([]manifest.Object, error) {
	if packed.Reset {
		u.documents = nil
	}
	u.documents = append(u.documents, packed.New...)
	isUnknown := func(index int) bool { return index < 0 || index >= len(u.documents) }
	if len(packed.Indexes) != len(packed.Objects) || slices.ContainsFunc(packed.Indexes, isUnknown) {
		return nil, errors.New("it named a document that it never sent")
	}
	for i, index := range packed.Indexes {
		packed.Objects[i].Document = u.documents[index]
	}
	return packed.Objects, nil
}
