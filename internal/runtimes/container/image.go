package container

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	ownBinary = "/usr/local/bin/sluice"
	// roots is the first place where Go looks for the certificates that it trusts.
	roots = "/etc/ssl/certs/ca-certificates.crt"
)

// identify returns what tells a binary from other builds, or why it can't run in an empty image.
func identify(binary string) ([]byte, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("it is built for %s, and containers run Linux", runtime.GOOS)
	}
	file, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return nil, errors.New("it is linked dynamically, which building it with CGO_ENABLED=0 avoids")
	}
	// The linker's digest of the content saves reading a hundred megabytes.
	if note := file.Section(".note.go.buildid"); note != nil && note.Size > sha256.Size {
		return note.Data()
	}
	return os.ReadFile(binary)
}

// makeImage returns the image of this build, which it loads if the client lacks it.
func (r *Runtime) makeImage(ctx context.Context, build []byte) (image, error) {
	// Only a policy that calls out needs them, and that says so if there are none.
	certificates, _ := os.ReadFile(roots)
	tag, err := name.NewTag(ownTag(slices.Concat(build, certificates)))
	if err != nil {
		return image{}, err
	}
	if found, err := r.client.find(ctx, tag.String()); err == nil {
		return found, nil
	}
	assembled, err := assemble(r.Binary, certificates)
	if err != nil {
		return image{}, err
	}
	archive, feed := io.Pipe()
	defer func() { _ = archive.Close() }()
	go func() { feed.CloseWithError(tarball.Write(tag, assembled, feed)) }()
	if _, err := r.client.run(ctx, archive, "load", "--quiet"); err != nil {
		return image{}, err
	}
	return r.client.find(ctx, tag.String())
}

func assemble(binary string, certificates []byte) (v1.Image, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	var files bytes.Buffer
	files.Grow(len(program) + len(certificates) + 1<<20)
	archive := tar.NewWriter(&files)
	for _, file := range []struct {
		name    string
		content []byte
	}{{ownBinary, program}, {roots, certificates}} {
		if err := archive.WriteHeader(&tar.Header{Name: file.name[1:], Mode: 0o555, Size: int64(len(file.content))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(file.content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	// It travels no further than a pipe.
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressionLevel(gzip.NoCompression))
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{ownBinary}, Env: []string{"PATH=" + path.Dir(ownBinary)}, User: nobody, Labels: map[string]string{label: ""}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}
