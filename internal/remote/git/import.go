package git

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha1" // Git's own name for a blob, not a safeguard.
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"iter"
	"strings"
)

// BlobWriter streams files into a repository through `git fast-import`. It moves no ref.
type BlobWriter struct {
	repo     *Repo
	isSHA256 bool
	sent     map[string]bool
	running  *importer
	large    pack
	// ctx is the context of the last Put, for Flush to use.
	ctx context.Context
}

// NewBlobWriter returns a BlobWriter. Call Flush before using an id that it returned, and when done.
func (r *Repo) NewBlobWriter(ctx context.Context) (*BlobWriter, error) {
	format, err := r.Run(ctx, "rev-parse", "--show-object-format")
	return &BlobWriter{repo: r, isSHA256: format == "sha256", sent: map[string]bool{}}, err
}

// ID returns the blob id that content has in the repository. It writes nothing.
func (w *BlobWriter) ID(content []byte) string { return BlobID(content, w.isSHA256) }

// Put writes content and returns its blob id. Content that was already written is not sent again.
func (w *BlobWriter) Put(ctx context.Context, content []byte) (string, error) {
	return w.PutWithHint(ctx, "", content)
}

// PutWithHint is like Put, for multi-document YAML. Large files of one group are stored as deltas where they share documents.
func (w *BlobWriter) PutWithHint(ctx context.Context, group string, content []byte) (string, error) {
	const large = 16 << 10
	id := w.ID(content)
	if w.sent[id] {
		return id, nil
	}
	if group != "" && len(content) >= large {
		w.large.add(id, group, content)
		if w.sent[id], w.ctx = true, ctx; w.large.isFull() {
			return id, w.Flush()
		}
		return id, nil
	}
	if w.running == nil {
		w.running = w.repo.startImport(ctx)
	}
	fmt.Fprintf(w.running.input, "blob\ndata %d\n", len(content))
	if _, err := w.running.input.Write(content); err != nil {
		return "", w.Flush()
	}
	w.sent[id] = true
	return id, nil
}

// BlobID returns the blob id of content in a SHA-1 or SHA-256 repository.
func BlobID(content []byte, isSHA256 bool) string {
	digest := newHash(isSHA256)
	fmt.Fprintf(digest, "blob %d\x00", len(content))
	digest.Write(content)
	return hex.EncodeToString(digest.Sum(nil))
}

func newHash(isSHA256 bool) hash.Hash {
	if isSHA256 {
		return sha256.New()
	}
	return sha1.New()
}

// MarkPresent records that the repository already has these blobs, so that they aren't sent.
func (w *BlobWriter) MarkPresent(ids iter.Seq[string]) {
	for id := range ids {
		w.sent[id] = true
	}
}

// Get reads a blob that was already in the repository or has been flushed.
func (w *BlobWriter) Get(id string) ([]byte, error) { return w.repo.Blob(id) }

// Flush waits until the repository has every blob.
func (w *BlobWriter) Flush() error {
	err := w.large.store(w.ctx, w.repo, newHash(w.isSHA256))
	if w.running != nil {
		_, failure := w.running.finish()
		err = cmp.Or(err, failure)
	}
	if w.running = nil; err != nil {
		clear(w.sent)
	}
	return err
}

// Edit sets one path of a tree, or deletes it if ID is empty. Mode defaults to 100644.
type Edit struct {
	Path, Mode, ID string
}

// WriteTree applies edits in order to the tree of commit base, or to the empty tree if base is "", and returns the new tree.
func (r *Repo) WriteTree(ctx context.Context, base string, edits []Edit) (string, error) {
	const ref = "refs/sluice/unwritten"
	i := r.startImport(ctx)
	fmt.Fprintf(i.input, "commit %s\nmark :1\ncommitter Sluice <> 0 +0000\ndata 0\n", ref)
	if base != "" {
		fmt.Fprintf(i.input, "from %s\n", base)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, edit := range edits {
		if edit.ID == "" {
			fmt.Fprintf(i.input, "D \"%s\"\n", quote.Replace(edit.Path))
			continue
		}
		fmt.Fprintf(i.input, "M %s %s \"%s\"\n", cmp.Or(edit.Mode, "100644"), edit.ID, quote.Replace(edit.Path))
	}
	// The reset stops fast-import from writing the ref. Its commit can't be signed, so only the commit's tree is used.
	fmt.Fprintf(i.input, "\nget-mark :1\nreset %s\n", ref)
	commit, err := i.finish()
	if err != nil {
		return "", err
	}
	return r.Run(ctx, "rev-parse", commit+"^{tree}")
}

// Diff returns the edits that turn the tree of one commit into another's.
func (r *Repo) Diff(ctx context.Context, from, to string) ([]Edit, error) {
	listing, err := r.Run(ctx, "diff-tree", "-r", "-z", "--no-renames", from, to, "--")
	records := strings.Split(listing, "\x00")
	var edits []Edit
	for ; len(records) >= 2; records = records[2:] {
		edit := Edit{Path: records[1]}
		if about := strings.Fields(records[0]); about[4] != "D" {
			edit.Mode, edit.ID = about[1], about[3]
		}
		edits = append(edits, edit)
	}
	return edits, err
}

// importer is one fast-import process. finish reports any failed write to input.
type importer struct {
	input  *bufio.Writer
	pipe   *io.PipeWriter
	ended  chan struct{}
	output string
	err    error
}

func (r *Repo) startImport(ctx context.Context) *importer {
	reader, writer := io.Pipe()
	i := &importer{input: bufio.NewWriterSize(writer, 1<<16), pipe: writer, ended: make(chan struct{})}
	// With core.ignoreCase, fast-import would merge two paths that differ only in case.
	command := Command{Args: []string{"fast-import", "--quiet", "--done"}, Stdin: reader, Env: configEnv(r.env, "core.ignoreCase", "false")}
	go func() {
		defer close(i.ended)
		i.output, i.err = r.Exec(ctx, command)
		_ = reader.Close()
	}()
	return i
}

func (i *importer) finish() (string, error) {
	fmt.Fprint(i.input, "done\n")
	err := i.input.Flush()
	_ = i.pipe.Close()
	if <-i.ended; i.err != nil {
		return "", i.err
	}
	return i.output, err
}
