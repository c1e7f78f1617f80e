package helm

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

var errOffline = errors.New("the run is offline, and the chart is neither vendored nor in the cache")

// Download identifies a chart archive that came from a Helm repository or an OCI registry.
type Download struct {
	// Repository is a URL with its scheme, without credentials or a trailing slash. An alias is kept as it was written.
	Repository string `json:"repository"`
	Name       string `json:"name"`
	Version    string `json:"version"`
	// Digest is "sha256:" and the hash of the archive.
	Digest string `json:"digest"`
}

// Archive is a Download with its content.
type Archive struct {
	Download
	Data []byte
}

// Vendor supplies vendored chart archives. It is checked before the cache and the network. The repository argument has the form of
// Download.Repository.
type Vendor interface {
	// Version returns the exact version that a range is locked to, or "" if the range is not locked.
	Version(repository, name, versionRange string) (string, error)
	// Archive returns nil if it doesn't have the chart.
	Archive(repository, name, version string) ([]byte, error)
}

type downloadKey struct {
	Remote
	attempt int
}

func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil || isDigest(version)
}

func isDigest(version string) bool { return strings.HasPrefix(version, "sha256:") }

func publicURL(repository string) string {
	if parsed, err := url.Parse(repository); err == nil && parsed.User != nil {
		parsed.User = nil
		repository = parsed.String()
	}
	return strings.TrimRight(repository, "/")
}

func digestOf(archive []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(archive)) }

// newestVersion resolves a version range. Every request to a repository goes through this method or through archive.
func (p *Packer) newestVersion(r Remote, attempt int) (string, error) {
	if isExact(r.Version) {
		return r.Version, nil
	}
	return p.versions.Get(downloadKey{r, attempt}, func() (string, error) {
		if p.Vendor != nil {
			if version, err := p.Vendor.Version(publicURL(r.Repository), r.Name, r.Version); err != nil || version != "" {
				return version, err
			}
		}
		if p.Offline {
			return "", errOffline
		}
		c, err := p.repoClient(r, attempt)
		if err != nil {
			return "", err
		}
		version, err := p.fetch(c, true)
		return string(version), err
	})
}

// archive returns a chart from the vendored files, the cache or the network. r.Version must be exact.
func (p *Packer) archive(r Remote, attempt int) (*Archive, error) {
	return p.archives.Get(downloadKey{r, attempt}, func() (*Archive, error) {
		data, err := p.vendored(publicURL(r.Repository), r.Name, r.Version)
		if err == nil && data == nil {
			data, err = p.cachedOrDownloaded(r, attempt)
		}
		if err != nil {
			return nil, err
		}
		archive := &Archive{Download{publicURL(r.Repository), r.Name, r.Version, digestOf(data)}, data}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.used[archive.Download] = archive
		return archive, nil
	})
}

func (p *Packer) vendored(repository, name, version string) ([]byte, error) {
	if p.Vendor == nil {
		return nil, nil
	}
	return p.Vendor.Archive(repository, name, version)
}

func (p *Packer) cachedOrDownloaded(r Remote, attempt int) ([]byte, error) {
	c, err := p.repoClient(r, attempt)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("chart %q %q %q", publicURL(c.entry.URL), r.Name, r.Version)
	if data, ok := p.cache.Get(key); ok {
		return data, nil
	}
	if p.Offline {
		return nil, errOffline
	}
	data, err := p.fetch(c, false)
	if err != nil {
		return nil, err
	}
	// A proxy's sign-in page must not be cached as the chart.
	if _, err := unpack(data); err != nil {
		return nil, fmt.Errorf("the download is not a chart archive: %w", err)
	}
	p.cache.Put(key, data)
	return data, nil
}

// matchesVendored is false if any of an earlier run's downloads is now vendored with different content.
func (p *Packer) matchesVendored(downloads []Download) bool {
	return !slices.ContainsFunc(downloads, func(d Download) bool {
		differs, err := p.replaced.Get(d, func() (bool, error) {
			data, err := p.vendored(d.Repository, d.Name, d.Version)
			return data != nil && digestOf(data) != d.Digest, err
		})
		return differs || err != nil
	})
}

// Downloads lists the archives that this run's charts contain, including those known only from the result cache.
func (p *Packer) Downloads() []Download {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.AppendSeq(slices.Collect(maps.Keys(p.used)), maps.Keys(p.cachedDownloads))
	slices.SortFunc(all, compareDownloads)
	return slices.Compact(all)
}

func (p *Packer) addCachedDownloads(downloads []Download) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range downloads {
		p.cachedDownloads[d] = true
	}
}

// Archives lists the archives that Pack and PackRemote have used, whether vendored, cached or downloaded.
func (p *Packer) Archives() []*Archive {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.used), func(a, b *Archive) int { return compareDownloads(a.Download, b.Download) })
}

func compareDownloads(a, b Download) int {
	return cmp.Or(cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Digest, b.Digest))
}

// Range is a chart's version range and the Version that it resolved to. Repository has the form of Download.Repository.
type Range struct{ Repository, Name, Range, Version string }

// Ranges lists the ranges that this run has resolved, in no particular order.
func (p *Packer) Ranges() []Range {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.ranges))
}

// resolve returns an exact version, and records it for Ranges.
func (p *Packer) resolve(r Remote, attempt int) (string, error) {
	version, err := p.newestVersion(r, attempt)
	if err == nil && version != r.Version {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ranges[Range{publicURL(r.Repository), r.Name, r.Version, version}] = r
	}
	return version, err
}
