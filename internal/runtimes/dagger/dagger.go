// Package dagger is the runtime that runs workers on a Dagger engine, through the engine's GraphQL API.
package dagger

import (
	"bytes"
	"context"
	"crypto/cipher"
	"crypto/rand"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
)

const (
	// DefaultJobs is high because only concurrent units can share a batch.
	DefaultJobs = 64

	minEngineVersion      = "v0.19.0"
	readOnlyMountsVersion = "v0.21.0"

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
	// Offline is true if no image may be pulled.
	Offline bool
	Warn    func(finding.Finding)
	// Info prints a line of progress.
	Info func(format string, args ...any)
}

// check refuses what no engine could do, before the wait for one.
func (o Options) check() error {
	if o.Image == "" {
		if err := runtimes.CheckStatic(o.Executable); err != nil {
			return fmt.Errorf("this Sluice binary can't start in an empty container: %w; use a static build, or set SLUICE_IMAGE to an image of Sluice %s", err, o.Version)
		}
	} else if o.Offline {
		return fmt.Errorf("--offline forbids the Dagger engine to pull the image %s; unset SLUICE_IMAGE, or run without --offline", o.Image)
	}
	return nil
}

// Runtime is one session with an engine.
type Runtime struct {
	Options
	session *session
	// tempDir holds the files that are sent to the engine, and its results.
	tempDir string
	aead    cipher.AEAD
	// binary, certificates and key are Dagger ids of the Sluice binary, this machine's CA certificates and the encryption key.
	binary, certificates, key string
	hasReadOnlyMounts         bool

	batchSlots chan struct{}
	batchers   memo.Map[string, *batcher]
}

// New connects to an engine and sends it the Sluice binary.
func New(ctx context.Context, options Options) (*Runtime, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	s, err := connect(ctx, options, sessionStartLimit)
	if err != nil {
		return nil, err
	}
	r := &Runtime{Options: options, session: s, batchSlots: make(chan struct{}, maxBatches)}
	if r.tempDir, err = os.MkdirTemp("", "sluice-dagger-"); err != nil {
		s.close()
		return nil, err
	}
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
	if parsed, parseErr := semver.NewVersion(version); err == nil && parseErr == nil {
		if parsed.LessThan(semver.MustParse(minEngineVersion)) {
			return fmt.Errorf("the Dagger engine is %s, and Sluice needs %s or later", version, minEngineVersion)
		}
		r.hasReadOnlyMounts = !parsed.LessThan(semver.MustParse(readOnlyMountsVersion))
	}
	return err
}

func (r *Runtime) sendBinary(ctx context.Context) (err error) {
	if r.Image != "" {
		// With id in place of sync, the engine would not look for the file yet.
		if r.binary, err = r.session.get(ctx, from(r.Image).then("file", arg("path", sluiceImageBinary)).then("sync")); err != nil {
			return fmt.Errorf("the Dagger engine can't get %s from the image %s: %w; set SLUICE_IMAGE to an image of Sluice %s", sluiceImageBinary, r.Image, err, r.Version)
		}
		return nil
	}
	platform, err := r.session.get(ctx, field("defaultPlatform"))
	if err != nil {
		return err
	}
	if ours := runtime.GOOS + "/" + runtime.GOARCH; !strings.HasPrefix(platform+"/", ours+"/") {
		return fmt.Errorf("the Dagger engine runs %s, and this Sluice is for %s; set SLUICE_IMAGE to an image of Sluice %s", platform, ours, r.Version)
	}
	if r.binary, err = r.uploadProgram(ctx, r.Executable); err != nil {
		return err
	}
	r.certificates, err = r.uploadContent(ctx, bytes.NewReader(runtimes.CACertificates()), 0o644)
	return err
}

func (r *Runtime) sendKey(ctx context.Context) (err error) {
	key := rand.Text()
	if r.aead, err = newCipher(key); err != nil {
		return err
	}
	// The name is random too, because the engine identifies a secret by name and runs may share a session.
	r.key, err = r.session.get(ctx, field("setSecret", arg("name", "sluice-"+rand.Text()), arg("plaintext", key)).then("id"))
	return err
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
