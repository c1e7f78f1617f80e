package record

import (
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/sluice-run/sluice/internal/base/words"
	"github.com/sluice-run/sluice/internal/render/helm"
)

// Chart identifies a chart archive that the run downloaded.
type Chart struct {
	Repository string `json:"repository"`
	Name       string `json:"name"`
	Version    string `json:"version"`
	Digest     string `json:"digest"`
}

// PinCharts returns a Vendor that resolves chart ranges to the recorded versions. next is asked first, and may be nil.
func (r *Record) PinCharts(next helm.Vendor) helm.Vendor { return recordedVersions{r.Charts, next} }

type recordedVersions struct {
	charts []Chart
	next   helm.Vendor
}

// Version returns the newest recorded version in the range, because the recorded run chose the newest one available.
func (v recordedVersions) Version(repository, name, versionRange string) (string, error) {
	if v.next != nil {
		if version, err := v.next.Version(repository, name, versionRange); version != "" || err != nil {
			return version, err
		}
	}
	var newest *semver.Version
	wanted, invalid := semver.NewConstraint(versionRange)
	for _, chart := range v.charts {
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

func (v recordedVersions) Archive(repository, name, version string) ([]byte, error) {
	if v.next == nil {
		return nil, nil
	}
	return v.next.Archive(repository, name, version)
}

// InputChanges describes each input of rerun that differs from the record, and so may change the result.
func (r *Record) InputChanges(rerun *Record) (changes []string) {
	if rerun.Sluice != r.Sluice {
		changes = append(changes, fmt.Sprintf("The record was written by Sluice %s, and this is %s.", r.Sluice, rerun.Sluice))
	}
	for _, recorded := range r.Charts {
		for _, now := range rerun.Charts {
			if digest := now.Digest; digest != recorded.Digest && now == (Chart{recorded.Repository, recorded.Name, recorded.Version, digest}) {
				changes = append(changes, fmt.Sprintf("Chart %s %s has been replaced in %s: its recorded digest is %s.", recorded.Name, recorded.Version, recorded.Repository, recorded.Digest))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Images)) {
		if rerun.Images[name] != r.Images[name] {
			changes = append(changes, fmt.Sprintf("task.%s ran in the image %s when it was recorded, but not in this run.", name, r.Images[name]))
		}
	}
	for _, name := range r.Withheld {
		if !slices.Contains(rerun.Withheld, name) {
			changes = append(changes, fmt.Sprintf("The record leaves out the value of var.%s. Set it with --var.", name))
		}
	}
	if untracked := without(r.Source.Untracked, r.Source.LeftOut); len(untracked) > 0 {
		changes = append(changes, "The record leaves out files that git didn't track: "+words.ShortList(untracked, 3)+".")
	}
	return changes
}

// LeftOutNotes says what a rerun read in place of the files that hold a secret. local are those that it took from the working tree.
func (s Source) LeftOutNotes(local []string) (notes []string) {
	const maxNames = 10
	if len(local) > 0 {
		notes = append(notes, "The record leaves out files that hold a secret, so the rerun used your copy of "+words.ShortList(local, maxNames)+".")
	}
	if missing := without(s.LeftOut, local); len(missing) > 0 {
		notes = append(notes, "The record leaves out files that hold a secret, so the result may differ: "+words.ShortList(missing, maxNames)+
			". The rerun used the source branch's version, if there is one. Put a copy in your working tree to use that instead.")
	}
	return notes
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
