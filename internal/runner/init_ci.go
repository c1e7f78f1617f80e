package runner

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/remote/download"
	"github.com/sluice-run/sluice/internal/scaffold/cijobs"
	"github.com/sluice-run/sluice/internal/task"
)

// CIOptions are the flags of `sluice init --ci`.
type CIOptions struct {
	Host    cijobs.Host
	Release cijobs.Release
}

func writeCIJobs(ctx context.Context, o Options, ci CIOptions) error {
	// The repository is being set up, so its configuration is not merged yet.
	o.Trust = true
	return withSession(ctx, o, mode{listing: true}, func(s *session) error {
		settings := cijobs.Repository{Files: os.DirFS(s.root()), Origin: s.checkout.OriginURL(ctx), Source: s.config.Var("source_branch")}
		result, err := s.listInto(ctx, func(ctx context.Context, run task.Run) (err error) {
			settings.Pinned, err = s.pinnedBranches(ctx, run)
			return err
		})
		if err != nil {
			return err
		}
		if settings.Source == "" {
			return errors.New("the source branch isn't known; set source_branch in sluice.hcl")
		}
		paths := cijobs.Paths(ci.Host, settings.Files)
		oldJobs, _ := os.ReadFile(resolve(s.root(), paths[0])) // There are none without --force.
		var whatToFillIn string
		settings.Release, whatToFillIn = pinRelease(ctx, ci.Release.WithDefaults(Version(), oldJobs), o.Offline, strings.Join(paths, " and "))
		files, notes, err := cijobs.Generate(ci.Host, settings)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for _, file := range files {
			if err := writeFile(resolve(s.root(), file.Path), file.Content); err != nil {
				return err
			}
			s.Console.Info("Wrote %s.", file.Path)
			if err := s.trackIfIgnored(ctx, &s.Console, resolve(s.root(), file.Path)); err != nil {
				return err
			}
		}
		if result.Failed() {
			s.Console.Info("Not all Applications could be listed, so the jobs may miss branches that they are pinned to. Run \"sluice list\" to see why.")
		}
		for _, note := range notes {
			s.Console.Info("%s", note)
		}
		if whatToFillIn != "" {
			s.Console.Print("%s", whatToFillIn)
		}
		return nil
	})
}

// pinRelease adds the digests that a release lacks. If it can't, it says what the user must put in files.
func pinRelease(ctx context.Context, release cijobs.Release, offline bool, files string) (_ cijobs.Release, whatToFillIn string) {
	if release.Version == "" {
		return release, fmt.Sprintf("The jobs will fail until they name a release, and this build of Sluice is not one.\n"+
			"Run this command again with --force --release-version VERSION. Or, in %s, set SLUICE_VERSION to a release, "+
			"and SLUICE_SHA256 to the digest of its Linux archive, from its checksums.txt.", files)
	}
	if len(release.Digests) > 0 {
		return release, ""
	}
	checksums, err := readChecksums(ctx, release.ChecksumsURL(), offline)
	if err == nil {
		release.Digests, err = release.DigestsIn(checksums)
	}
	if err != nil {
		return release, fmt.Sprintf("The jobs will fail until they have a digest. None was taken from %s: %v.\n"+
			"Copy the digest of the Linux archive from that file. Run this command again with --force --release-sha256 DIGEST, or set SLUICE_SHA256 in %s.",
			release.ChecksumsURL(), err, files)
	}
	return release, ""
}

func readChecksums(ctx context.Context, address string, offline bool) ([]byte, error) {
	if parsed, err := url.Parse(address); err == nil && parsed.Scheme == "file" {
		return os.ReadFile(parsed.Path)
	}
	if offline {
		return nil, errors.New("--offline forbids the download")
	}
	return download.Get(ctx, download.Client(ctx, nil, 1), address, nil)
}

// pinnedBranches returns the other branches of this repository that the Applications are rendered from.
func (s *session) pinnedBranches(ctx context.Context, run task.Run) (names []string, err error) {
	var appSources []application.Source
	if err := eachApplication(ctx, run, func(r task.Result) { appSources = append(appSources, r.App.Sources...) }); err != nil {
		return nil, err
	}
	for _, fetched := range run.Sources() {
		revisions := fetched.Pinned()
		for _, a := range appSources {
			if a.Chart == "" && a.RepoURL != "" && s.repositories.IsOwn(fetched, a.RepoURL) {
				revisions = append(revisions, a.TargetRevision)
			}
		}
		for _, pin := range fetched.Pins(ctx, slices.Compact(slices.Sorted(slices.Values(revisions)))) {
			if pin.Tree != nil && strings.HasPrefix(pin.Tree.Ref, "refs/heads/") {
				names = append(names, strings.TrimPrefix(pin.Tree.Ref, "refs/heads/"))
			}
		}
	}
	return names, nil
}
