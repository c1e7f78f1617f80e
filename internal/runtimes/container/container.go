// Package container is the runtime whose workers are containers of Podman or Docker.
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

// Options say what the containers are made from.
type Options struct {
	// Command is podman or docker. If it is empty, the first of them on PATH is used.
	Command string
	// Binary is this Sluice's file, and Version its version.
	Binary, Version string
	// Image has this Sluice where the Dockerfile puts it. If it is empty, one is made from Binary.
	Image string
	// Root is where a relative path of a mount starts.
	Root string
	// Offline pulls no image, and gives no container a network.
	Offline bool
}

// Runtime is one run's containers.
type Runtime struct {
	Options
	client *client
	// own is the image for tasks that name none.
	own image
	// isMountable is whether a task's image can be shown Binary. Otherwise it gets a layer with the Sluice of own.
	isMountable bool
	images      memo.Map[string, taskImage]
	pools       runtimes.Pools
}

// New finds the client, and sees to it that Sluice's own image is there.
func New(ctx context.Context, options Options) (*Runtime, error) {
	client, err := findClient(options.Command)
	if err != nil {
		return nil, err
	}
	r := &Runtime{Options: options, client: client}
	if r.Image != "" {
		r.own, err = r.obtain(ctx, r.Image)
		return r, err
	}
	build, err := identify(r.Binary)
	if err != nil {
		return nil, fmt.Errorf("no image can be made of this Sluice: %w. Run `%s build --tag sluice .` in Sluice's repository, at version %s, and set SLUICE_IMAGE=sluice", err, client.name, r.Version)
	}
	const forAnyone = 0o005
	info, err := os.Stat(r.Binary)
	r.isMountable = err == nil && info.Mode()&forAnyone == forAnyone
	r.own, err = r.makeImage(ctx, build)
	return r, err
}

// Workers implements runtimes.Runtime.
func (r *Runtime) Workers(ctx context.Context, c runtimes.Container) (runtimes.Workers, error) {
	return r.pools.Get(c, func() (*runtimes.Pool, error) {
		pool, image := &runtimes.Pool{}, r.own.id
		if c.Image != "" {
			named, err := r.images.Get(c.Image, func() (taskImage, error) { return r.prepare(ctx, c.Image) })
			if err != nil {
				return nil, finding.Errorf("container-image", "the image %s can't be had: %v", c.Image, err).
					Fix("Check its name, and that `%s pull` can reach it.", r.client.name)
			}
			pool.Digest, image = named.digest, named.toRun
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

// IsBeside implements runtimes.Beside.
func (*Runtime) IsBeside() {}

// Close implements runtimes.Runtime.
func (r *Runtime) Close() { r.pools.Close() }

// A worker ends when its input closes, which it does however Sluice ends, and --rm then removes the container.
// So the client must outlive a signal to Sluice's process group, which could catch it between creating and starting.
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
	// A worker that is frozen doesn't see its input close.
	force := time.AfterFunc(2*time.Second, func() { c.client.remove(c.name) })
	ending := c.Connection.Stop()
	if force.Stop(); ending == nil {
		return nil
	}
	// Killing a client leaves its container running.
	c.client.remove(c.name)
	const killed = 128 + 9
	if exit, ok := errors.AsType[*exec.ExitError](ending); ok && exit.ExitCode() == killed {
		return errors.New("it was killed, as happens when a container is out of memory")
	}
	return ending
}
