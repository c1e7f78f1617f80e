package git

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"runtime"
)

// pack collects large blobs into a packfile. fast-import tries a delta only against the previous blob,
// so it would compress an element's megabyte of CRDs again for every cluster.
type pack struct {
	body    bytes.Buffer
	objects uint32
	deflate *zlib.Writer

	// bases has the delta base of each group.
	bases    map[string]*base
	baseSize int
}

// base is a blob in the pack that other blobs are stored as deltas against.
type base struct {
	id   []byte
	size int
	// offsets maps each YAML document to its position in the blob.
	offsets map[string]int
}

const (
	packedBlob, packedDelta = 3, 7
	// maxPackMemory limits the memory that a pack and its bases use.
	maxPackMemory = 96 << 20
)

func (p *pack) isFull() bool { return p.body.Len()+p.baseSize > maxPackMemory }

func (p *pack) add(id, group string, content []byte) {
	if b := p.bases[group]; b != nil {
		if delta := b.delta(content); len(delta) < len(content)/2 {
			p.write(packedDelta, b.id, delta)
			return
		}
	}
	p.write(packedBlob, nil, content)
	b := &base{size: len(content), offsets: map[string]int{}}
	b.id, _ = hex.DecodeString(id) // It was encoded a moment ago.
	offset := 0
	for document := range bytes.SplitAfterSeq(content, []byte(documentMarker)) {
		b.offsets[string(document)] = offset
		offset += len(document)
	}
	if p.bases == nil {
		p.bases = map[string]*base{}
	}
	if old := p.bases[group]; old != nil {
		p.baseSize -= old.size
	}
	p.bases[group], p.baseSize = b, p.baseSize+b.size
}

const documentMarker = "\n---\n"

// delta encodes content as a git delta: it copies the documents that the base has, and inserts the rest.
func (b *base) delta(content []byte) []byte {
	const longestInsert, longestCopy, copyWithAllBytes = 0x7f, 0xffffff, 0xff
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(b.size)), uint64(len(content)))
	for document := range bytes.SplitAfterSeq(content, []byte(documentMarker)) {
		offset, isShared := b.offsets[string(document)]
		for len(document) > 0 {
			n := min(len(document), longestInsert)
			if isShared {
				n = min(len(document), longestCopy)
				delta = binary.LittleEndian.AppendUint32(append(delta, copyWithAllBytes), uint32(offset))
				delta = append(delta, byte(n), byte(n>>8), byte(n>>16))
			} else {
				delta = append(append(delta, byte(n)), document[:n]...)
			}
			offset, document = offset+n, document[n:]
		}
	}
	return delta
}

func (p *pack) write(kind byte, baseID, data []byte) {
	header := []byte{kind<<4 | byte(len(data)&0xf)}
	if rest := len(data) >> 4; rest > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, uint64(rest))
	}
	p.body.Write(append(header, baseID...))
	if p.deflate == nil {
		p.deflate, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // The level is a valid one.
	}
	p.deflate.Reset(&p.body)
	// Writing to a buffer can't fail.
	_, _ = p.deflate.Write(data)
	_ = p.deflate.Close()
	p.objects++
}

// store sends the pack to git, which verifies every object, and then resets p.
func (p *pack) store(ctx context.Context, repo *Repo, checksum hash.Hash) error {
	if p.objects == 0 {
		return nil
	}
	file := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), p.objects), p.body.Bytes()...)
	checksum.Write(file)
	*p = pack{}
	args := []string{"index-pack", "--stdin", fmt.Sprint("--threads=", runtime.GOMAXPROCS(0))}
	_, err := repo.Exec(ctx, Command{Args: args, Stdin: bytes.NewReader(checksum.Sum(file))})
	return err
}
