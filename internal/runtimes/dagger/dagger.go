// Package dagger is the runtime that runs workers on a Dagger engine, through the engine's GraphQL API.
package dagger

import (
	"context"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
)

const (
	// DefaultJobs is high because only concurrent units can share a batch.
	DefaultJobs = 64

	minEngineVersion = "v0.19.0"

	// program is Sluice's path in a worker's container. sluiceImageBinary is its path in Sluice's own image.
	program           = "/.sluice/sluice"
	sluiceImageBinary = "/usr/local/bin/sluice"
	nobody            = "65532:65532"
)

// Options configure the workers on the engine.
type Options struct {
	// Image contains this version of Sluice at /usr/local/bin/sluice. If it is empty, Executable is uploaded to the engine.
	Image, Executable string
	Version           string
	// Root is the folder that relative mount sources start from.
	Root string
	Warn func(finding.Finding)
}

// Runtime is one session with an engine.
type Runtime struct {
	Options
	session *session
	// tempDir holds the batch and result files during transfer.
	tempDir string
	aead    cipher.AEAD
	// binary and key are Dagger ids of the Sluice binary and of the encryption key.
	binary, key string

	batchSlots chan struct{}
	batchers   memo.Map[string, *batcher]
}

// New connects to an engine and sends it the Sluice binary.
func New(ctx context.Context, options Options) (*Runtime, error) {
	s, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	r := &Runtime{Options: options, session: s, batchSlots: make(chan struct{}, maxBatches)}
	for _, step := range []func(context.Context) error{r.checkVersion, r.sendBinary, r.sendKey} {
		if err := step(ctx); err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

func (r *Runtime) checkVersion(ctx context.Context) error {
	version, err := r.session.get(ctx, field("version"))
	if parsed, parseErr := semver.NewVersion(version); err == nil && parseErr == nil && parsed.LessThan(semver.MustParse(minEngineVersion)) {
		return fmt.Errorf("the Dagger engine is %s, and Sluice needs %s or later", version, minEngineVersion)
	}
	return err
}

func (r *Runtime) sendBinary(ctx context.Context) (err error) {
	if r.Image != "" {
		r.binary, err = r.session.get(ctx, field("container").then("from", arg("address", r.Image)).then("file", arg("path", sluiceImageBinary)).then("id"))
		return err
	}
	platform, err := r.session.get(ctx, field("defaultPlatform"))
	if err != nil {
		return err
	}
	if ours := runtime.GOOS + "/" + runtime.GOARCH; !strings.HasPrefix(platform+"/", ours+"/") {
		return fmt.Errorf("the Dagger engine runs %s, and this Sluice is for %s; set SLUICE_IMAGE to an image of Sluice %s", platform, ours, r.Version)
	}
	r.binary, err = r.upload(ctx, "file", r.Executable)
	return err
}

func (r *Runtime) sendKey(ctx context.Context) (err error) {
	key := rand.Text()
	if r.aead, err = newCipher(key); err != nil {
		return err
	}
	// The name is random too, because the engine identifies a secret by name and runs may share a session.
	if r.key, err = r.session.get(ctx, field("setSecret", arg("name", "sluice-"+rand.Text()), arg("plaintext", key)).then("id")); err != nil {
		return err
	}
	r.tempDir, err = os.MkdirTemp("", "sluice-dagger-")
	return err
}

// upload sends a local "file" or "directory" to the engine and returns its id.
func (r *Runtime) upload(ctx context.Context, kind, path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return r.session.get(ctx, field("host").then(kind, arg("path", path), arg("noCache", true)).then("id"))
}

// Workers implements runtimes.Runtime. Tasks with different secrets never share a batch.
func (r *Runtime) Workers(ctx context.Context, c runtimes.Container) (runtimes.Workers, error) {
	b, err := r.batchers.Get(fmt.Sprintf("%#v", c), func() (*batcher, error) {
		b := &batcher{runtime: r, spec: c}
		return b, b.prepare(ctx)
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Close implements runtimes.Runtime. Closing the session stops any command that is still running.
func (r *Runtime) Close() {
	r.session.close()
	_ = os.RemoveAll(r.tempDir)
}

// prepare builds the query for the container that each batch starts from.
func (b *batcher) prepare(ctx context.Context) error {
	r, container := b.runtime, field("container")
	if image := b.spec.Image; image != "" {
		pinned, err := r.session.get(ctx, container.then("from", arg("address", image)).then("imageRef"))
		if err != nil {
			return finding.Errorf("dagger-image", "the engine can't get image %s: %v", image, err).Fix("Check its name, and that you are logged in to its registry.")
		}
		_, b.digest, _ = strings.Cut(pinned, "@")
		container = container.then("from", arg("address", pinned))
	} else if r.Image != "" {
		container = container.then("from", arg("address", r.Image))
	}
	container = container.then("withFile", arg("path", program), arg("source", r.binary), arg("permissions", 0o755)).
		then("withNewFile", arg("path", resultFile), arg("contents", ""), arg("permissions", 0o666)).
		then("withMountedTemp", arg("path", "/tmp"))
	for _, mount := range b.spec.Mounts {
		var err error
		if container, err = r.mount(ctx, container, mount); err != nil {
			return finding.Errorf("dagger-mount", "%s can't be mounted: %v", mount.Source, err).Fix("Mount only existing paths, read-only, or use --runtime container.")
		}
	}
	env := map[string]string{"HOME": "/tmp"}
	maps.Copy(env, b.spec.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		container = container.then("withEnvVariable", arg("name", name), arg("value", env[name]))
	}
	b.container = container.then("withUser", arg("name", nobody)).then("withSecretVariable", arg("name", keyVariable), arg("secret", r.key))
	return nil
}

func (r *Runtime) mount(ctx context.Context, container query, m runtimes.Mount) (query, error) {
	if m.Writable {
		return nil, errors.New("the engine gets a copy, so nothing written to it would come back")
	}
	if !filepath.IsAbs(m.Source) {
		m.Source = filepath.Join(r.Root, m.Source)
	}
	info, err := os.Stat(m.Source)
	if err != nil {
		return nil, err
	}
	kind, with := "file", "withMountedFile"
	if info.IsDir() {
		kind, with = "directory", "withMountedDirectory"
	}
	id, err := r.upload(ctx, kind, m.Source)
	return container.then(with, arg("path", m.Target), arg("source", id), arg("owner", nobody)), err
}

// warn reports the restrictions that the engine can't enforce.
func (b *batcher) warn() {
	for setting, isRequested := range map[string]bool{"keep workers off the network": !b.spec.Network, "limit a worker's CPUs": b.spec.CPUs > 0, "limit the memory of a program that a worker starts": b.spec.Memory > 0} {
		if isRequested {
			b.runtime.Warn(finding.Warningf("dagger-unconfined", "a Dagger engine can't %s", setting).
				Fix("Confine the engine itself, or use --runtime container for charts and tools that you don't trust."))
		}
	}
}
