package dagger

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// An engine keeps every file in its cache and every output stream in its logs, and units of work hold secrets.
// So a batch and its result cross as encrypted files, and only the key is one of Dagger's secrets.
// No two such files are alike, so the engine never answers with a failure that it has cached either.
const keyVariable = "SLUICE_BATCH_KEY"

func newCipher(key string) (cipher.AEAD, error) {
	digest := sha256.Sum256([]byte(key))
	block, err := aes.NewCipher(digest[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func writeSealed(name string, seal cipher.AEAD, content []byte) error {
	return os.WriteFile(name, seal.Seal(nil, nil, content, nil), 0o600)
}

func readSealed(name string, seal cipher.AEAD) ([]byte, error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return seal.Open(nil, nil, content, nil)
}

// transcript is what came of one worker.
type transcript struct {
	Stdout []byte
	// Ending is empty if it exited in good order.
	Ending string
}

// RunBatch is the container's side. The worker is a child, so that what it answered before a crash is kept.
func RunBatch(ctx context.Context, in, out string, command ...string) error {
	key := os.Getenv(keyVariable)
	if key == "" {
		return errors.New(keyVariable + " is not set")
	}
	seal, err := newCipher(key)
	if err != nil {
		return err
	}
	units, err := readSealed(in, seal)
	if err != nil {
		return fmt.Errorf("reading the batch: %w", err)
	}
	var stdout, result bytes.Buffer
	var stderr worker.Stderr
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, keyVariable+"=") })
	child.Stdin, child.Stdout, child.Stderr, child.WaitDelay = bytes.NewReader(units), &stdout, &stderr, time.Second
	var t transcript
	if err := child.Run(); err != nil {
		t.Ending = stderr.Explain(err).Error()
	}
	t.Stdout = stdout.Bytes()
	if err := gob.NewEncoder(&result).Encode(t); err != nil {
		return err
	}
	return writeSealed(out, seal, result.Bytes())
}
