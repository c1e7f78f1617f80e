// Package dagger stands in for the bindings that an engine generates. It has only what the module calls.
// A container is a folder that stands for /work, and its commands run at once, as plain processes.
package dagger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

type (
	ID          string
	ExistsType  string
	ReturnType  string
	Client      struct{}
	CacheVolume struct{}
	Secret      struct{ Text string }
	// A Directory without a Path is empty.
	Directory struct {
		Path string
		Err  error
	}

	DirectoryExistsOpts            struct{ ExpectedType ExistsType }
	ContainerWithDirectoryOpts     struct{ Owner string }
	ContainerWithMountedCacheOpts  struct{ Owner string }
	ContainerWithMountedSecretOpts struct{ Owner string }
	ContainerWithExecOpts          struct{ Expect ReturnType }
)

const (
	ExistsTypeRegularType ExistsType = "REGULAR_TYPE"
	ReturnTypeAny         ReturnType = "ANY"
)

func (Client) Directory() *Directory           { return &Directory{} }
func (Client) CacheVolume(string) *CacheVolume { return &CacheVolume{} }
func (Client) Container() *Container {
	root, err := os.MkdirTemp("", "container")
	return &Container{root: root, err: err, env: os.Environ()}
}

func (*Directory) DockerBuild() *Container { return Client{}.Container() }

func (d *Directory) Exists(_ context.Context, path string, opts DirectoryExistsOpts) (bool, error) {
	info, err := os.Stat(filepath.Join(d.Path, path))
	return err == nil && (opts.ExpectedType != ExistsTypeRegularType || info.Mode().IsRegular()), d.Err
}

func (d *Directory) WithoutDirectory(path string) *Directory {
	return &Directory{d.Path, errors.Join(d.Err, os.RemoveAll(filepath.Join(d.Path, path)))}
}

type Container struct {
	root, workdir  string
	env            []string
	status         int
	stdout, stderr string
	err            error
}

func (c *Container) local(text string) string {
	if strings.HasPrefix(text, "/work/") {
		return c.root + text
	}
	return text
}

func (c Container) fail(err error) *Container {
	c.err = errors.Join(c.err, err)
	return &c
}

func (c *Container) From(string) *Container     { return c }
func (c *Container) WithUser(string) *Container { return c }

func (c *Container) WithDirectory(path string, source *Directory, _ ContainerWithDirectoryOpts) *Container {
	if source.Path == "" {
		return c.fail(os.MkdirAll(c.local(path), 0o755))
	}
	return c.fail(os.CopyFS(c.local(path), os.DirFS(source.Path)))
}

func (c *Container) WithMountedCache(path string, _ *CacheVolume, _ ContainerWithMountedCacheOpts) *Container {
	return c.fail(os.MkdirAll(c.local(path), 0o755))
}

func (c *Container) WithMountedSecret(path string, secret *Secret, _ ContainerWithMountedSecretOpts) *Container {
	return c.fail(os.WriteFile(c.local(path), []byte(secret.Text), 0o400))
}

func (c Container) WithWorkdir(path string) *Container {
	c.workdir = c.local(path)
	return &c
}

func (c Container) WithEnvVariable(name, value string) *Container {
	c.env = append(slices.Clip(c.env), name+"="+c.local(value))
	return &c
}

func (c *Container) WithSecretVariable(name string, secret *Secret) *Container {
	return c.WithEnvVariable(name, secret.Text)
}

// WithExec prints the command line, as an engine logs it.
func (c Container) WithExec(args []string, opts ...ContainerWithExecOpts) *Container {
	if c.err != nil {
		return &c
	}
	fmt.Fprintln(os.Stderr, "exec", args)
	cmd := exec.Command(args[0])
	for _, arg := range args[1:] {
		cmd.Args = append(cmd.Args, c.local(arg))
	}
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.workdir, c.env, &stdout, &stderr
	err := cmd.Run()
	c.status, c.stdout, c.stderr = cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()
	if err != nil && (c.status < 0 || len(opts) == 0 || opts[0].Expect != ReturnTypeAny) {
		c.err = fmt.Errorf("%w: %s", err, c.stderr)
	}
	return &c
}

func (c *Container) Directory(path string) *Directory       { return &Directory{c.local(path), c.err} }
func (c *Container) ID(context.Context) (ID, error)         { return "id", nil }
func (c *Container) ExitCode(context.Context) (int, error)  { return c.status, c.err }
func (c *Container) Stdout(context.Context) (string, error) { return c.stdout, c.err }
func (c *Container) Stderr(context.Context) (string, error) { return c.stderr, c.err }
