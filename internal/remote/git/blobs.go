package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"
)

const maxBlobSize = 100 << 20

// blobReader keeps one `git cat-file --batch` running.
type blobReader struct {
	repo *Repo
	env  []string

	// abort interrupts a read without taking the lock. In a partial clone, a read may be waiting for the network.
	abort atomic.Pointer[func()]

	mu        sync.Mutex
	cmd       *exec.Cmd
	requests  io.Writer
	responses *bufio.Reader
	closed    bool
}

// Blob reads a file's content by its object id.
func (r *Repo) Blob(id string) ([]byte, error) { return r.blobs.Blob(id) }

func (b *blobReader) Blob(id string) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	content, err := b.read(id)
	if err != nil {
		// The rest of this response would be mistaken for the next one.
		b.stop()
	}
	return content, err
}

func (b *blobReader) read(id string) ([]byte, error) {
	if err := b.start(); err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintln(b.requests, id); err != nil {
		return nil, fmt.Errorf("can't be read: git cat-file: %w", err)
	}
	header, err := b.responses.ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("can't be read: git cat-file: %w", err)
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" blob %d", &size); err != nil {
		return nil, fmt.Errorf("can't be read: the repository lacks object %s", id)
	}
	if size > maxBlobSize {
		return nil, fmt.Errorf("is over the limit of %d MiB", maxBlobSize>>20)
	}
	content := make([]byte, size+len("\n"))
	if _, err := io.ReadFull(b.responses, content); err != nil {
		return nil, fmt.Errorf("can't be read: git cat-file: %w", err)
	}
	return content[:size:size], nil
}

func (b *blobReader) start() error {
	if b.closed {
		return errors.New("can't be read: the run has ended")
	}
	if b.cmd != nil {
		return nil
	}
	cmd := b.repo.command(context.Background(), Command{Args: []string{"cat-file", "--batch"}, Env: b.env})
	requests, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	responses, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	b.abort.Store(new(func() { _ = responses.Close() }))
	b.cmd, b.requests, b.responses = cmd, requests, bufio.NewReader(responses)
	return nil
}

func (b *blobReader) stop() {
	if b.cmd != nil {
		// The process only reads, so killing it loses nothing and its exit status doesn't matter.
		_ = b.cmd.Process.Kill()
		_ = b.cmd.Wait()
		b.cmd = nil
	}
}

func (b *blobReader) close() {
	if abort := b.abort.Load(); abort != nil {
		(*abort)()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
	b.closed = true
}
