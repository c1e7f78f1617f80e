package record

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-run/sluice/internal/render/helm"
)

// Chart is an archive that came from outside the repository.
type Chart struct {
	Repository string `json:"repository"`
	Name       string `json:"name"`
	Version    string `json:"version"`
	Digest     string `json:"digest"`
}

// Hold returns a Vendor that keeps ranges at the recorded versions. next, which may be nil, answers the rest.
func (r *Record) Hold(next helm.Vendor) helm.Vendor { return held{r.Charts, next} }

type held struct {
	charts []Chart
	next   helm.Vendor
}

// Version takes the newest recorded version that fits, as the recorded run took the newest that there was.
func (h held) Version(repository, name, versionRange string) (string, error) {
	if h.next != nil {
		if version, err := h.next.Version(repository, name, versionRange); version != "" || err != nil {
			return version, err
		}
	}
	var newest *semver.Version
	wanted, invalid := semver.NewConstraint(versionRange)
	for _, chart := range h.charts {
		version, err := semver.NewVersion(chart.Version)
		fits := err == nil && chart.Repository == repository && chart.Name == name && (versionRange == "" || invalid == nil && wanted.Check(version))
		if fits && (newest == nil || version.GreaterThan(newest)) {
			newest = version
		}
	}
	if newest == nil {
		return "", nil
	}
	return newest.Original(), nil
}

func (h held) Archive(repository, name, version string) ([]byte, error) {
	if h.next == nil {
		return nil, nil
	}
	return h.next.Archive(repository, name, version)
}

// Drift lists what a rerun had that was not as recorded, any of which may change the result.
func (r *Record) Drift(rerun *Record) (drift []string) {
	if rerun.Sluice != r.Sluice {
		drift = append(drift, fmt.Sprintf("The record is of Sluice %s, and this is %s.", r.Sluice, rerun.Sluice))
	}
	for _, was := range r.Charts {
		for _, now := range rerun.Charts {
			if digest := now.Digest; digest != was.Digest && now == (Chart{was.Repository, was.Name, was.Version, digest}) {
				drift = append(drift, fmt.Sprintf("Chart %s %s has been replaced in %s: it was %s.", was.Name, was.Version, was.Repository, was.Digest))
			}
		}
	}
	for _, name := range sortedKeys(r.Images) {
		if rerun.Images[name] != r.Images[name] {
			drift = append(drift, fmt.Sprintf("task.%s ran in the image %s, and doesn't here.", name, r.Images[name]))
		}
	}
	for _, name := range r.Withheld {
		if !slices.Contains(rerun.Withheld, name) {
			drift = append(drift, fmt.Sprintf("The record leaves out the value of var.%s. Give it with --var.", name))
		}
	}
	if len(r.Source.Untracked) > 0 {
		drift = append(drift, "The record leaves out files that git didn't track: "+some(r.Source.Untracked)+".")
	}
	return drift
}
