// Package container is the runtime that runs workers in Podman or Docker containers.
package container

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/runtimes"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
)

// Options configure the containers.
type Options struct {
	// Command is podman or docker. If it is empty, the first of them on PATH is used.
	Command string
	// Binary is the path of the running Sluice binary, and Version is its version.
	Binary, Version string
	// Image contains this version of Sluice at /usr/local/bin/sluice. If it is empty, an image is built from Binary.
	Image string
	// Root is the folder that relative mount sources start from.
	Root string
	// Offline is true if no image may be pulled and no container may use the network.
	Offline bool
}

// Runtime manages the containers of one run.
type Runtime struct {
	Options
	client *client
	// sluiceImage is used by tasks that name no image.
	sluiceImage image
	// canMountBinary is true if Binary can be mounted into a task's image. Otherwise it is copied from sluiceImage into a new layer.
	canMountBinary bool
	images         memo.Map[string, taskImage]
	pools          runtimes.Pools
}

// New finds podman or docker, and pulls or builds Sluice's own image if it is missing.
func New(ctx context.Context, options Options) (*Runtime, error) {
	client, err := findClient(options.Command)
	if err != nil {
		return nil, err
	}
	r := &Runtime{Options: options, client: client}
	if r.Image != "" {
		r.sluiceImage, err = r.findOrPull(ctx, r.Image)
		return r, err
	}
	build, err := buildID(r.Binary)
	if err != nil {
		return nil, fmt.Errorf("can't build an image from this Sluice binary: %w. Run `%s build --tag sluice .` in Sluice's repository, at version %s, and set SLUICE_IMAGE=sluice", err, client.name, r.Version)
	}
	const readableByAll = 0o005
	info, err := os.Stat(r.Binary)
	r.canMountBinary = err == nil && info.Mode()&readableByAll == readableByAll
	r.sluiceImage, err = r.makeImage(ctx, build)
	return r, err
}

// Workers implements runtimes.Runtime.
func (r *Runtime) Workers(ctx context.Context, c runtimes.Container) (runtimes.Workers, error) {
	return r.pools.Get(c, func() (*runtimes.Pool, error) {
		pool, image := &runtimes.Pool{}, r.sluiceImage.id
		if c.Image != "" {
			named, err := r.images.Get(c.Image, func() (taskImage, error) { return r.prepare(ctx, c.Image) })
			if err != nil {
				return nil, finding.Errorf("container-image", "the image %s can't be had: %v", c.Image, err).
					Fix("Check its name, and that `%s pull` can reach it.", r.client.name)
			}
			pool.Digest, image = named.digest, named.runID
		}
		args, err := r.arguments(ctx, c, image)
		if err != nil {
			return nil, err
		}
		start := func(context.Context) (worker.Connection, error) { return r.start(args) }
		pool.Pool = worker.NewPool(start, worker.Options{Version: r.Version, Memory: c.Memory, Share: true})
		return pool, nil
	})
}

// RunsOnHost implements runtimes.HostRuntime.
func (*Runtime) RunsOnHost() {}

// Close implements runtimes.Runtime.
func (r *Runtime) Close() { r.pools.Close() }

// start runs a worker's container. The worker exits when its stdin closes, however Sluice ends, and --rm then removes the container.
// The client is detached, because a signal to Sluice's process group could kill it between creating and starting the container.
func (r *Runtime) start(args []string) (worker.Connection, error) {
	name := "sluice-" + strings.ToLower(rand.Text())
	cmd := exec.Command(r.client.path, append([]string{"run", "--name=" + name}, args...)...)
	cmd.SysProcAttr = detached()
	const grace = 15 * time.Second
	connection, err := worker.StartProcess(cmd, grace)
	return &container{connection, r.client, name}, err
}

type container struct {
	worker.Connection
	client *client
	name   string
}

func (c *container) Stop() error {
	// A frozen worker doesn't notice that its stdin has closed.
	force := time.AfterFunc(2*time.Second, func() { c.client.remove(c.name) })
	exitErr := c.Connection.Stop()
	if force.Stop(); exitErr == nil {
		return nil
	}
	// Killing the client leaves its container running.
	c.client.remove(c.name)
	const killed = 128 + 9
	if exit, ok := errors.AsType[*exec.ExitError](exitErr); ok && exit.ExitCode() == killed {
		return errors.New("it was killed, as happens when a container is out of memory")
	}
	return exitErr
}
