package daggertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
)

// execError is the failure of a command, whether or not it started.
type execError struct {
	code   int
	stderr string
}

func (e *execError) Error() string { return fmt.Sprint("exit code: ", e.code) }

// WriteFile is how a test's command writes to a file of its container. The test may run as root, whom a file's mode wouldn't stop.
func WriteFile(path, content string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&0o200 == 0 {
		return fs.ErrPermission
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// exec runs a command in a new folder that stands for the container's root. Its arguments are paths in that folder where they name a file.
func (s *state) exec(ctx context.Context, words ast.ChildValueList) error {
	if s.err != nil {
		return s.err
	}
	root, program := filepath.Join(s.engine.dir, rand.Text()), s.files[words[0].Value.Raw].content
	for path, f := range s.files {
		// A program that was just copied may fail to start with "text file busy".
		if f.content == program {
			continue
		}
		if err := f.copyTo(filepath.Join(root, path)); err != nil {
			return err
		}
		s.files[path] = file{content: filepath.Join(root, path)}
	}
	var args []string
	for _, word := range words[1:] {
		if f, isFile := s.files[word.Value.Raw]; isFile {
			args = append(args, f.content)
		} else {
			args = append(args, word.Value.Raw)
		}
	}
	cmd := exec.CommandContext(ctx, program, args...)
	// The engine's telemetry settings replace the container's own.
	cmd.Env = slices.Concat([]string{"PATH=/usr/bin:/bin", "HTTPS_PROXY=http://proxy.invalid", "https_proxy=http://proxy.invalid"}, s.env, s.secrets,
		[]string{"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_EXPORTER_OTLP_TRACES_LIVE=1", "TRACEPARENT=00-" + rand.Text()})
	cmd.Dir, cmd.WaitDelay = root, 10*time.Second
	// A real engine would kill the whole container. Here the command must stop its own child.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	s.engine.mu.Lock()
	s.engine.tempSize = s.tempSize
	s.engine.mu.Unlock()
	s.engine.record(1, 1)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var err error = syscall.ENOENT
	if s.image != "" || !needsLoader(program) {
		err = cmd.Run()
	}
	kept := [][]byte{stdout.Bytes(), stderr.Bytes()}
	for _, name := range args {
		// Not every argument is a file.
		content, _ := os.ReadFile(name)
		kept = append(kept, content)
	}
	s.engine.record(0, -1, kept...)
	return exitOfInit(err, words[0].Value.Raw, stderr.String())
}

// exitOfInit returns how the engine's /.init exits, after it has started a program or failed to.
func exitOfInit(err error, program, stderr string) error {
	if err == nil {
		return nil
	}
	exit, started := errors.AsType[*exec.ExitError](err)
	if !started {
		errno, _ := errors.AsType[syscall.Errno](err)
		return &execError{1, fmt.Sprintf("fork/exec %s: %v", program, errno)}
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return &execError{128 + int(status.Signal()), stderr}
	}
	return &execError{exit.ExitCode(), stderr}
}

func needsLoader(program string) bool {
	binary, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer func() { _ = binary.Close() }()
	return binary.Section(".interp") != nil
}

// copyTo gives one command its own copy of a file or folder.
func (f file) copyTo(target string) error {
	mode := fs.FileMode(0o444)
	if f.writable {
		mode = 0o644
	}
	return filepath.WalkDir(f.content, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		to := target + path[len(f.content):]
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, mode))
	})
}
