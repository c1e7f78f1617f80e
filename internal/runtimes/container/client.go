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

// patience is for the commands that Ctrl-C doesn't stop.
const patience = 30 * time.Second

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
		said := cmp.Or(strings.Join(strings.Fields(stderr.String()), " "), err.Error())
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("%s %s: %s", c.name, args[0], said))
	}
	return strings.TrimSpace(string(out)), nil
}

// find looks among this machine's images. An id is a digest that covers the layers.
func (c *client) find(ctx context.Context, name string) (image, error) {
	id, err := c.run(ctx, nil, "image", "inspect", "--format={{.Id}}", "--", name)
	return image{name, "sha256:" + strings.TrimPrefix(id, "sha256:")}, err
}

// isRootless is whether the root of a container is only the user who started it.
func (c *client) isRootless(ctx context.Context) (bool, error) {
	return c.rootless.Get(struct{}{}, func() (bool, error) {
		// The answer is kept, so one task's timeout must not become it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		if c.isPodman() {
			answer, err := c.run(ctx, nil, "info", "--format={{.Host.Security.Rootless}}")
			return answer == "true", err
		}
		answer, err := c.run(ctx, nil, "info", "--format={{.SecurityOptions}}")
		return strings.Contains(answer, "name=rootless"), err
	})
}

// remove kills and removes a container. An error means that it has gone already, or that nothing more can be done.
func (c *client) remove(name string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	args := []string{"rm", "--force", "--volumes", name}
	if c.isPodman() {
		args = []string{"rm", "--force", "--volumes", "--time=0", name}
	}
	_, _ = c.run(ctx, nil, args...)
}
