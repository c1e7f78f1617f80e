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

func writeEncrypted[T workerInput | workerOutput](name string, aead cipher.AEAD, value T) error {
	var content bytes.Buffer
	if err := gob.NewEncoder(&content).Encode(value); err != nil {
		return err
	}
	return os.WriteFile(name, aead.Seal(nil, nil, content.Bytes(), nil), 0o600)
}

func readEncrypted[T workerInput | workerOutput](name string, aead cipher.AEAD) (value T, err error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return value, err
	}
	if content, err = aead.Open(nil, nil, content, nil); err != nil {
		return value, err
	}
	err = gob.NewDecoder(bytes.NewReader(content)).Decode(&value)
	return value, err
}

// workerInput is what one worker starts with.
type workerInput struct {
	// Env replaces the command's environment, which has the key, and the engine's own telemetry and proxy settings.
	Env   []string
	Stdin []byte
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
	input, err := readEncrypted[workerInput](in, aead)
	if err != nil {
		return fmt.Errorf("reading the batch, which another version of Sluice may have written: %w", err)
	}
	var stdout bytes.Buffer
	var stderr worker.Stderr
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	// If the image sets no PATH, the engine's default applies.
	child.Env = append([]string{"PATH=" + os.Getenv("PATH")}, input.Env...)
	child.Stdin, child.Stdout, child.Stderr, child.WaitDelay = bytes.NewReader(input.Stdin), &stdout, &stderr, time.Second
	var output workerOutput
	if err := child.Run(); err != nil {
		output.ExitReason = stderr.Explain(err).Error()
	}
	output.Stdout = stdout.Bytes()
	return writeEncrypted(out, aead, output)
}
