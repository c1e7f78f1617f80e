package helm

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/ignore"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/reuse"
)

// Remote is a chart in a Helm repository or an OCI registry.
type Remote struct {
	// Repository is a URL. As in Argo CD, a URL without a scheme is an OCI registry.
	Repository, Name string
	// Version is an exact version or a range. In a registry, it may also be a digest or any other tag.
	Version string
	// PassCredentials is true if the repository's credentials may be sent to another host that its index links to.
	PassCredentials bool
	// IsSource is true for an Application's own chart, whose range Argo CD resolves. Helm resolves the others, and passes over tags such as v1.2.0.
	IsSource bool
}

// Dir returns the folder name that findings use for the chart, which has no folder in the git repository.
func (r Remote) Dir() string { return "chart:" + path.Base(r.Name) }

func (r Remote) withScheme() Remote {
	if !strings.Contains(r.Repository, "://") {
		r.Repository = "oci://" + r.Repository
	}
	return r
}

func (r Remote) failure(cause error) finding.Finding {
	// A finding from the Vendor is more specific.
	if f, ok := errors.AsType[finding.Finding](cause); ok {
		return f
	}
	f := finding.Errorf(RuleDownload, "%s", redact.URLs("can't get chart "+r.Name+" "+r.Version+" from "+r.Repository+": "+cause.Error()))
	if errors.Is(cause, errOffline) {
		return f.Fix(`Run without --offline, or commit a copy with "sluice vendor".`)
	}
	return f.Fix("Check the name, the version, the network and the credentials (docs/credentials.md).")
}

func (r Remote) cacheKey() string {
	return reuse.Digest("remote chart", publicURL(r.withScheme().Repository), r.Name, r.Version)
}

// Resolve returns r with its range resolved to an exact version. It downloads no chart. Offline, a range resolves to the same version as in
// the last run.
func (p *Packer) Resolve(r Remote, attempt int) (Remote, error) {
	if r.Version == "" {
		return r, finding.Errorf(ruleChart, "chart %s has no version", r.Name).Fix("Set targetRevision to a version, or to a range such as 1.x.")
	}
	version, err := p.resolve(r.withScheme(), attempt)
	if earlier, ok := reuse.Get[string](p.results, reuse.Shared(r.cacheKey())); ok && errors.Is(err, errOffline) {
		version, err = earlier, nil
	}
	if err != nil {
		return r, r.failure(err)
	}
	if !isExact(r.Version) {
		reuse.Put(p.results, reuse.Shared(r.cacheKey()), version)
	}
	r.Version = version
	return r, nil
}

// CachedRemoteID returns the ID that PackRemote would return, if the result cache has it. It always misses for a version
// range, so call Resolve first.
func (p *Packer) CachedRemoteID(r Remote) (id string, ok bool) {
	if !isExact(r.Version) {
		return "", false
	}
	earlier, ok := reuse.Get[packageInputs](p.results, reuse.Shared(p.Engine.Version()+p.Lock+r.cacheKey()))
	if !ok || !p.matchesVendored(earlier.Downloads) {
		return "", false
	}
	p.addCachedDownloads(earlier.Downloads)
	return earlier.ID, true
}

// PackRemote is Pack for a chart that must be downloaded. The chart itself is the first of the Package's Downloads.
func (p *Packer) PackRemote(wanted Remote, attempt int) (*Package, error) {
	r, err := p.Resolve(wanted, attempt)
	if err != nil {
		return nil, err
	}
	return p.remotes.Get(downloadKey{r, attempt}, func() (*Package, error) {
		archive, err := p.archive(r.withScheme(), attempt)
		if err != nil {
			return nil, r.failure(err)
		}
		files, err := unpack(archive.Data)
		if err != nil {
			return nil, invalidChart(r.Dir(), err)
		}
		unpacked := map[string][]byte{}
		for _, file := range files {
			unpacked[file.Name] = file.Data
		}
		if files, err = withoutIgnored(unpacked, r.Dir()); err != nil {
			return nil, err
		}
		b := p.newBuilder(r.Dir(), files, source.NewTree(nil, nil).Reader(), attempt)
		b.downloads, b.passCredentials = []Download{archive.Download}, r.PassCredentials
		packed, err := b.finish()
		if err != nil {
			return nil, err
		}
		packed.Unpacked = unpacked
		reuse.Put(p.results, reuse.Shared(p.Engine.Version()+p.Lock+r.cacheKey()), packageInputs{ID: packed.ID, Downloads: packed.Downloads})
		return packed, nil
	})
}

// withoutIgnored applies .helmignore again, because Argo CD unpacks the archive and renders the folder.
func withoutIgnored(unpacked map[string][]byte, dir string) (files []*loader.BufferedFile, err error) {
	rules, err := parseIgnoreRules(unpacked[ignore.HelmIgnore], path.Join(dir, ignore.HelmIgnore))
	if err != nil {
		return nil, err
	}
	inWalkOrder := func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) }
	for _, name := range slices.SortedFunc(maps.Keys(unpacked), inWalkOrder) {
		ignored := rules.Ignore(name, entryInfo{})
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			ignored = cmp.Or(ignored, rules.Ignore(folder, entryInfo{isDir: true}))
		}
		if !ignored {
			files = append(files, &loader.BufferedFile{Name: name, Data: unpacked[name]})
		}
	}
	return files, nil
}
