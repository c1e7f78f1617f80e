package dagger

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// upload sends a local "file" or "directory" to the engine and returns its id. It resolves symbolic links, which the engine
// would send without their targets. The engine takes a file's name as a pattern, so that must be a plainName.
func (r *Runtime) upload(ctx context.Context, kind, path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return r.session.get(ctx, field("host").then(kind, arg("path", path), arg("noCache", true)).then("sync"))
}

var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// uploadProgram copies the program only if it has to, because the engine sends no file again that it has had from the same path.
func (r *Runtime) uploadProgram(ctx context.Context, path string) (string, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil && plainName.MatchString(filepath.Base(target)) {
		return r.upload(ctx, "file", target)
	}
	return r.uploadCopy(ctx, path)
}

// uploadCopy sends a copy of any file. On the engine, everyone can read it and only root can change it.
func (r *Runtime) uploadCopy(ctx context.Context, path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it is neither a file nor a folder")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if info.Mode()&0o111 != 0 {
		return r.uploadContent(ctx, file, 0o755)
	}
	return r.uploadContent(ctx, file, 0o644)
}

func (r *Runtime) uploadContent(ctx context.Context, content io.Reader, mode fs.FileMode) (string, error) {
	file, err := os.Create(filepath.Join(r.tempDir, rand.Text()))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		return "", err
	}
	return r.upload(ctx, "file", file.Name())
}
