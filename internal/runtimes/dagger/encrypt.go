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

// An engine keeps every file in its cache and every output stream in its logs, and units can contain secrets.
// So batches and results are sent as encrypted files, and only the key is a Dagger secret.
// Every encrypted file is unique, so the engine never returns a cached failure either.
const keyVariable = "SLUICE_BATCH_KEY"

func newCipher(key string) (cipher.AEAD, error) {
	digest := sha256.Sum256([]byte(key))
	block, err := aes.NewCipher(digest[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func writeEncrypted(name string, aead cipher.AEAD, content []byte) error {
	return os.WriteFile(name, aead.Seal(nil, nil, content, nil), 0o600)
}

func readEncrypted(name string, aead cipher.AEAD) ([]byte, error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return aead.Open(nil, nil, content, nil)
}

// workerOutput is what one worker wrote, and how it exited.
type workerOutput struct {
	Stdout []byte
	// ExitReason is empty if the worker exited normally.
	ExitReason string
}

// RunBatch runs inside the container. It starts the worker as a child process, so that responses sent before a crash are kept.
func RunBatch(ctx context.Context, in, out string, command ...string) error {
	key := os.Getenv(keyVariable)
	if key == "" {
		return errors.New(keyVariable + " is not set")
	}
	aead, err := newCipher(key)
	if err != nil {
		return err
	}
	units, err := readEncrypted(in, aead)
	if err != nil {
		return fmt.Errorf("reading the batch: %w", err)
	}
	var stdout, result bytes.Buffer
	var stderr worker.Stderr
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, keyVariable+"=") })
	child.Stdin, child.Stdout, child.Stderr, child.WaitDelay = bytes.NewReader(units), &stdout, &stderr, time.Second
	var output workerOutput
	if err := child.Run(); err != nil {
		output.ExitReason = stderr.Explain(err).Error()
	}
	output.Stdout = stdout.Bytes()
	if err := gob.NewEncoder(&result).Encode(output); err != nil {
		return err
	}
	return writeEncrypted(out, aead, result.Bytes())
}
