package container

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/sluice-run/sluice/internal/runtimes"
)

const sluiceImageBinary = "/usr/local/bin/sluice"

// buildID returns bytes that identify the binary's build. It fails if the binary can't run in an empty image.
func buildID(binary string) ([]byte, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("it is built for %s, and containers run Linux", runtime.GOOS)
	}
	if err := runtimes.CheckStatic(binary); err != nil {
		return nil, err
	}
	return runtimes.BuildID(binary)
}

// makeImage returns the image for this build. If the image is missing, it is assembled and loaded.
func (r *Runtime) makeImage(ctx context.Context, build []byte) (image, error) {
	certificates := runtimes.CACertificates()
	tag, err := name.NewTag(localTag(slices.Concat(build, certificates)))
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
	archive, writer := io.Pipe()
	defer func() { _ = archive.Close() }()
	go func() { writer.CloseWithError(tarball.Write(tag, assembled, writer)) }()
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
	}{{sluiceImageBinary, program}, {runtimes.CACertificatesPath, certificates}} {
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
	// The layer only goes through a local pipe, so compression would waste time.
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressionLevel(gzip.NoCompression))
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{sluiceImageBinary}, Env: []string{"PATH=" + path.Dir(sluiceImageBinary)}, User: nobody, Labels: map[string]string{label: ""}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

type image struct{ name, id string }

// taskImage is the image that a task names. runID equals digest, unless Sluice had to be added to the image.
type taskImage struct{ digest, runID string }

// findOrPull pulls an image if it is not available locally.
func (r *Runtime) findOrPull(ctx context.Context, name string) (image, error) {
	found, err := r.client.find(ctx, name)
	if err == nil || r.Offline {
		return found, err
	}
	if _, err := r.client.run(ctx, nil, "pull", "--quiet", "--", name); err != nil {
		return image{}, err
	}
	return r.client.find(ctx, name)
}

func (r *Runtime) prepare(ctx context.Context, name string) (taskImage, error) {
	base, err := r.findOrPull(ctx, name)
	if err != nil || r.canMountBinary {
		return taskImage{base.id, base.id}, err
	}
	tag := localTag([]byte(base.id + r.sluiceImage.id))
	combined, err := r.client.find(ctx, tag)
	if err != nil {
		combined, err = r.addSluice(ctx, base, tag)
	}
	return taskImage{base.id, combined.id}, err
}

func (r *Runtime) addSluice(ctx context.Context, base image, tag string) (image, error) {
	empty, err := os.MkdirTemp("", "sluice-image-")
	if err != nil {
		return image{}, err
	}
	defer func() { _ = os.RemoveAll(empty) }()
	from, sluiceImage := base.name, r.sluiceImage.name
	// With a name, Podman would check the registry for a newer image. Docker doesn't check, and doesn't accept an id here.
	if r.client.isPodman() {
		from, sluiceImage = base.id, r.sluiceImage.id
	}
	dockerfile := fmt.Sprintf("FROM %s\nCOPY --from=%s %s %s\n", from, sluiceImage, sluiceImageBinary, taskImageBinary)
	if _, err := r.client.run(ctx, strings.NewReader(dockerfile), "build", "--quiet", "--label="+label+"=", "--tag="+tag, "--file=-", empty); err != nil {
		return image{}, err
	}
	return r.client.find(ctx, tag)
}

// localTag returns the tag of an image that Sluice builds, derived from the image's inputs.
func localTag(content []byte) string {
	return fmt.Sprintf("localhost/sluice:%.8x", sha256.Sum256(content))
}
