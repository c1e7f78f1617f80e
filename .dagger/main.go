// Render, check and publish what Argo CD will sync.
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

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
	ctx context.Context,
	// The GitOps repository, with its .git folder.
	source *dagger.Directory,
	// An image of Sluice. Without one, Sluice is built from this module's repository.
	// +optional
	image string,
	// A .netrc file with git's credentials.
	// +optional
	netrc *dagger.Secret,
	// Sluice's own source code.
	// +defaultPath="/"
	// +ignore=["dist", "sluice", "sluice-demo*"]
	sluiceSource *dagger.Directory,
) (*Sluice, error) {
	isLinked, err := source.Exists(ctx, ".git", dagger.DirectoryExistsOpts{ExpectedType: dagger.ExistsTypeRegularType})
	if err != nil {
		return nil, err
	}
	if isLinked {
		return nil, errors.New("--source is a linked worktree or a submodule, whose .git points to a folder that the engine doesn't get; pass an ordinary clone")
	}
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
	return &Sluice{Container: container}, nil
}

// Set a variable. Its value shows in Dagger's logs.
func (s *Sluice) WithVar(name, value string) *Sluice {
	return &Sluice{Container: s.Container, Flags: slices.Concat(s.Flags, []string{"--var=" + name + "=" + value})}
}

// Set a sensitive variable.
func (s *Sluice) WithSecretVar(name string, value *dagger.Secret) *Sluice {
	return &Sluice{Container: s.Container.WithSecretVariable("SLUICE_VAR_"+name, value), Flags: s.Flags}
}

// Render and check the working tree, and return the findings. The call fails if one is an error.
// +cache="never"
func (s *Sluice) Check(ctx context.Context) (string, error) {
	result, err := s.run(ctx, "check")
	if err != nil {
		return "", err
	}
	return result.Findings, result.failure()
}

// Show how the working tree changes the manifests.
// +cache="never"
func (s *Sluice) Diff(
	ctx context.Context,
	// The revision to compare with.
	// +optional
	base string,
) (*Result, error) {
	if base == "" {
		return s.run(ctx, "diff")
	}
	return s.run(ctx, "diff", "--base="+base)
}

// Render and check HEAD, and commit the result to the rendered branch.
// +cache="never"
func (s *Sluice) Hydrate(
	ctx context.Context,
	// The branch to publish to. It sets the variable "branch".
	// +optional
	branch string,
	// Push the branch to origin.
	// +optional
	push bool,
) (*Result, error) {
	// A default here would override the configuration, and push to another branch than it names.
	if branch != "" {
		s = s.WithVar("branch", branch)
	}
	branch = cmp.Or(branch, "rendered")
	var flags []string
	if push {
		flags = append(flags, "--push")
	}
	// The source's own copy of the branch must not pass for the result of this run.
	fresh := &Sluice{Container: s.Container.WithExec([]string{"git", "update-ref", "-d", "refs/heads/" + branch}), Flags: s.Flags}
	result, err := fresh.run(ctx, "run", flags...)
	if err != nil {
		return nil, err
	}
	result.Branch = branch
	return result, nil
}

// run bypasses Dagger's cache, because pins and the branch can move while the source stays the same.
func (s *Sluice) run(ctx context.Context, command string, flags ...string) (_ *Result, err error) {
	r := &Result{Container: s.Container.WithEnvVariable("SLUICE_CALL", rand.Text()).
		WithExec(slices.Concat([]string{"sluice", command}, s.Flags, flags), dagger.ContainerWithExecOpts{Expect: dagger.ReturnTypeAny})}
	if r.Status, err = r.Container.ExitCode(ctx); err != nil {
		return nil, err
	}
	if r.Output, err = r.Container.Stdout(ctx); err != nil {
		return nil, err
	}
	if r.Findings, err = r.Container.Stderr(ctx); err != nil {
		return nil, err
	}
	// After status 1 there is a result, since a held Application doesn't stop the others.
	if r.Status > 1 {
		return nil, r.failure()
	}
	return r, nil
}

// Result is what a command of Sluice did.
type Result struct {
	// The exit status: 0, or 1 if there was an error, such as a held Application.
	Status int
	// What the command printed on stdout, such as the diff.
	Output string
	// What the command printed on stderr.
	Findings string
	// +private
	Container *dagger.Container
	// +private
	Branch string
}

// Fail unless the exit status is 0. Dagger calls this if the command line ends with the result.
func (r *Result) Sync(ctx context.Context) (string, error) {
	if err := r.failure(); err != nil {
		return "", err
	}
	// Dagger's command line expects an id.
	id, err := r.Container.ID(ctx)
	return string(id), err
}

// The files of the branch that hydrate wrote.
func (r *Result) Files(ctx context.Context) (*dagger.Directory, error) {
	if r.Branch == "" {
		return nil, errors.New("only hydrate has files")
	}
	missing, err := r.Container.
		WithExec([]string{"git", "show-ref", "--verify", "--quiet", "refs/heads/" + r.Branch}, dagger.ContainerWithExecOpts{Expect: dagger.ReturnTypeAny}).
		ExitCode(ctx)
	if err != nil {
		return nil, err
	}
	if missing != 0 {
		return nil, fmt.Errorf("the run did not write the branch %s; if the configuration names another, pass that to --branch\n%s", r.Branch, r.Findings)
	}
	return r.Container.WithExec([]string{"git", "clone", "--branch=" + r.Branch, ".", "/work/home/branch"}).
		Directory("/work/home/branch").WithoutDirectory(".git"), nil
}

func (r *Result) failure() error {
	if r.Status == 0 {
		return nil
	}
	return fmt.Errorf("sluice exited with status %d\n%s%s", r.Status, r.Output, r.Findings)
}
