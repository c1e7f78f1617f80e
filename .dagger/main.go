// Render, check and publish what Argo CD will sync.
package main

import (
	"context"
	"crypto/rand"

	"dagger/sluice/internal/dagger"
)

const user = "65532:65532"

// Sluice is a container with Sluice and a GitOps repository in it.
type Sluice struct {
	// +private
	Container *dagger.Container
	// +private
	Flags []string
}

func New(
	// The GitOps repository, with its .git folder.
	source *dagger.Directory,
	// An image of Sluice. Without one, Sluice is built from this module's repository.
	// +optional
	image string,
	// Variables, as NAME=VALUE.
	// +optional
	vars []string,
	// A .netrc file with git's credentials.
	// +optional
	netrc *dagger.Secret,
	// Sluice's own source code.
	// +defaultPath="/"
	sluiceSource *dagger.Directory,
) *Sluice {
	container := sluiceSource.DockerBuild()
	if image != "" {
		container = dag.Container().From(image)
	}
	container = container.
		WithDirectory("/work/fleet", source, dagger.ContainerWithDirectoryOpts{Owner: user}).
		WithDirectory("/work/home", dag.Directory(), dagger.ContainerWithDirectoryOpts{Owner: user}).
		WithMountedCache("/work/cache", dag.CacheVolume("sluice"), dagger.ContainerWithMountedCacheOpts{Owner: user}).
		WithEnvVariable("HOME", "/work/home").
		WithEnvVariable("SLUICE_CACHE_DIR", "/work/cache").
		WithWorkdir("/work/fleet").
		WithUser(user)
	if netrc != nil {
		container = container.WithMountedSecret("/work/home/.netrc", netrc, dagger.ContainerWithMountedSecretOpts{Owner: user})
	}
	s := &Sluice{Container: container}
	for _, pair := range vars {
		s.Flags = append(s.Flags, "--var="+pair)
	}
	return s
}

// Render and check the working tree.
// +cache="never"
func (s *Sluice) Check(ctx context.Context) (string, error) {
	return s.run("check").Stderr(ctx)
}

// Show how the working tree changes the manifests.
// +cache="never"
func (s *Sluice) Diff(
	ctx context.Context,
	// The revision to compare with.
	// +optional
	base string,
) (string, error) {
	if base == "" {
		return s.run("diff").Stdout(ctx)
	}
	return s.run("diff", "--base="+base).Stdout(ctx)
}

// Render and check HEAD, and return the files of the branch.
// +cache="never"
func (s *Sluice) Hydrate(
	// The branch to return. It must match the variable "branch", which sets where Sluice publishes.
	// +default="rendered"
	branch string,
	// Push the branch to origin.
	// +optional
	push bool,
) *dagger.Directory {
	args := []string{"run"}
	if push {
		args = append(args, "--push")
	}
	return s.run(args...).
		WithExec([]string{"git", "clone", "--branch=" + branch, ".", "/work/home/branch"}).
		Directory("/work/home/branch").WithoutDirectory(".git")
}

// run bypasses Dagger's cache, because pins and the branch can move while the source stays the same.
func (s *Sluice) run(args ...string) *dagger.Container {
	return s.Container.WithEnvVariable("SLUICE_CALL", rand.Text()).WithExec(append(append([]string{"sluice"}, args...), s.Flags...))
}
