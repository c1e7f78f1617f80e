package container

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-run/sluice/internal/base/memo"
)

// commandTimeout limits the commands that Ctrl-C doesn't cancel.
const commandTimeout = 30 * time.Second

// client is the podman or docker command.
type client struct {
	name, path string
	rootless   memo.Map[struct{}, bool]
}

func findClient(command string) (*client, error) {
	candidates := []string{"podman", "docker"}
	if command != "" {
		candidates = []string{command}
	}
	for _, name := range candidates {
		if path, err := exec.LookPath(name); err == nil {
			return &client{name: filepath.Base(name), path: path}, nil
		}
	}
	return nil, errors.New("it needs " + strings.Join(candidates, " or ") + " on PATH")
}

func (c *client) isPodman() bool { return strings.HasPrefix(c.name, "podman") }

func (c *client) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.path, args...)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = stdin, &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		message := cmp.Or(strings.Join(strings.Fields(stderr.String()), " "), err.Error())
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("%s %s: %s", c.name, args[0], message))
	}
	return strings.TrimSpace(string(out)), nil
}

// find looks up a local image by name. Its id is a digest that covers the layers.
func (c *client) find(ctx context.Context, name string) (image, error) {
	id, err := c.run(ctx, nil, "image", "inspect", "--format={{.Id}}", "--", name)
	return image{name, "sha256:" + strings.TrimPrefix(id, "sha256:")}, err
}

// isRootless reports whether root in a container maps to the user who started the container.
func (c *client) isRootless(ctx context.Context) (bool, error) {
	return c.rootless.Get(struct{}{}, func() (bool, error) {
		// The result is cached, so one task's timeout must not cancel the command.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commandTimeout)
		defer cancel()
		if c.isPodman() {
			info, err := c.run(ctx, nil, "info", "--format={{.Host.Security.Rootless}}")
			return info == "true", err
		}
		info, err := c.run(ctx, nil, "info", "--format={{.SecurityOptions}}")
		return strings.Contains(info, "name=rootless"), err
	})
}

// remove kills and removes a container. It ignores errors: the container is already gone, or nothing more can be done.
func (c *client) remove(name string) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	args := []string{"rm", "--force", "--volumes", name}
	if c.isPodman() {
		args = []string{"rm", "--force", "--volumes", "--time=0", name}
	}
	_, _ = c.run(ctx, nil, args...)
}
