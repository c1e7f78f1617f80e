package dagger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// prepare builds the container that each batch starts from.
func (b *batcher) prepare(ctx context.Context) error {
	r := b.runtime
	container, err := b.base(ctx)
	if err != nil {
		return err
	}
	container = container.then("withFile", arg("path", program), arg("source", r.binary), arg("permissions", 0o755)).
		then("withNewFile", arg("path", resultFile), arg("contents", ""), arg("permissions", 0o666)).
		then("withMountedTemp", arg("path", "/tmp"), arg("size", cmp.Or(b.spec.Memory, worker.DefaultMemory)))
	for _, mount := range b.spec.Mounts {
		if container, err = b.mount(ctx, container, mount); err != nil {
			return finding.Errorf("dagger-mount", "%s can't be mounted: %v", mount.Source, err).Fix("Mount only existing paths, read-only, or use --runtime container.")
		}
	}
	env := map[string]string{"HOME": "/tmp"}
	maps.Copy(env, b.spec.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		container = container.then("withEnvVariable", arg("name", name), arg("value", env[name]))
	}
	variables, err := ask[[]struct{ Name, Value string }](ctx, r.session, container.thenList("envVariables", "name", "value"))
	if err != nil {
		return engineFailure(err)
	}
	for _, v := range variables {
		b.env = append(b.env, v.Name+"="+v.Value)
	}
	b.container = container.then("withUser", arg("name", nobody)).then("withSecretVariable", arg("name", keyVariable), arg("secret", r.key))
	// The engine would otherwise leave this work to the first command, where it counts towards a task's timeout.
	if _, err := r.session.get(ctx, b.container.then("sync")); err != nil {
		return engineFailure(err)
	}
	return nil
}

// base returns the task's image, or else Sluice's, or else a container with nothing but CA certificates.
func (b *batcher) base(ctx context.Context) (query, error) {
	r, image := b.runtime, b.spec.Image
	switch {
	case image == "" && r.Image != "":
		return from(r.Image), nil
	case image == "":
		return field("container").then("withFile", arg("path", runtimes.CACertificatesPath), arg("source", r.certificates)), nil
	case r.Offline:
		return nil, finding.Errorf("dagger-image", "--offline forbids the engine to pull the image %s", image).
			Fix("Run without --offline, or use --runtime container, which can use a local image.")
	}
	pinned, err := r.session.get(ctx, from(image).then("imageRef"))
	if err == nil {
		// So far the engine has read only the image's manifest.
		_, err = r.session.get(ctx, from(pinned).then("sync"))
	}
	if err != nil {
		return nil, finding.Errorf("dagger-image", "the engine can't get image %s: %v", image, err).Fix("Check its name, and that you are logged in to its registry.")
	}
	_, b.digest, _ = strings.Cut(pinned, "@")
	return from(pinned), nil
}

func (b *batcher) mount(ctx context.Context, container query, m runtimes.Mount) (query, error) {
	r := b.runtime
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
	if !info.IsDir() {
		// A file can't be mounted read-only, so it stays root's.
		id, err := r.uploadCopy(ctx, m.Source)
		return container.then("withMountedFile", arg("path", m.Target), arg("source", id)), err
	}
	id, err := r.upload(ctx, "directory", m.Source)
	// Only their owner may be able to read the folder's files.
	arguments := []argument{arg("path", m.Target), arg("source", id), arg("owner", nobody)}
	if r.hasReadOnlyMounts {
		arguments = append(arguments, arg("readOnly", true))
	} else {
		b.hasWritableMount = true
	}
	return container.then("withMountedDirectory", arguments...), err
}

// warn reports the restrictions that the engine can't enforce.
func (b *batcher) warn() {
	for setting, isRequested := range map[string]bool{
		"keep workers off the network":                       !b.spec.Network || b.runtime.Offline,
		"limit a worker's CPUs":                              b.spec.CPUs > 0,
		"limit the memory of a program that a worker starts": b.spec.Memory > 0,
	} {
		if isRequested {
			b.runtime.Warn(finding.Warningf("dagger-unconfined", "a Dagger engine can't %s", setting).
				Fix("Confine the engine itself, or use --runtime container for charts and tools that you don't trust."))
		}
	}
}
