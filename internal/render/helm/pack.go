// Package helm renders Helm charts with the Helm 3 or Helm 4 library. A Packer runs in the main process and packs a chart and its
// dependencies into one file. A Renderer runs in a worker and renders that file.
package helm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/ignore"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/input"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/trust"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

const (
	ruleChart      = "chart-invalid"
	ruleDependency = "chart-dependency"
	// RuleDownload is the rule id for a failed download, the only packing failure that is worth retrying.
	RuleDownload = "chart-download"
)

// Package is a chart with all of its dependencies, as one file for a worker.
type Package struct {
	// ID is a digest of the content, downloads included.
	ID       string
	Data     []byte
	Warnings []finding.Finding
	// Downloads are the downloaded archives that it contains.
	Downloads []Download
	// Reads records the repository files that it was built from.
	Reads source.Reads
	// Unpacked holds the files of a Remote chart, by their paths inside the chart.
	Unpacked map[string][]byte
}

// bundle is what a Package's Data decodes to.
type bundle struct {
	Engine Engine
	Dir    string
	// Files are as they would be after `helm dependency build`.
	Files []*loader.BufferedFile
	// LocalDirs maps the folder under charts/ of each file:// dependency to its folder in the repository.
	LocalDirs map[string]string
	Unread    []unreadFile
	// MissingDependencies has an error for each dependency that charts/ lacked before it was built.
	MissingDependencies []finding.Finding
}

// Packer builds each Package once per run. Set its exported fields before the first use.
type Packer struct {
	// Engine will render the Packages, and is part of their IDs.
	Engine Engine
	// Offline is true if downloads are forbidden.
	Offline bool
	Vendor  Vendor
	// Lock identifies the versions that Vendor locks ranges to. When it changes, every chart is packed again.
	Lock string
	// Credentials take precedence over Helm's own.
	Credentials *credentials.Set
	// Trust says which local repositories a Helm downloader plugin may be given.
	Trust trust.Check

	downloader *downloader
	lifetime   context.Context
	fetch      func(c *repoClient, resolve bool) ([]byte, error)
	cache      cache.Folder
	results    *reuse.Cache
	packages   memo.Map[packageKey, *Package]
	inputs     memo.Map[packageKey, *packageInputs]
	changes    memo.Map[packageKey, []string]
	remotes    memo.Map[downloadKey, *Package]
	versions   memo.Map[downloadKey, string]
	archives   memo.Map[downloadKey, *Archive]
	replaced   memo.Map[Download, bool]

	mu              sync.Mutex
	used            map[Download]*Archive
	cachedDownloads map[Download]bool
	ranges          map[Range]Remote
	dependencies    input.Log
	rereads         atomic.Int64
}

type packageKey struct {
	tree            *source.Tree
	dir             string
	attempt         int
	passCredentials bool
}

// NewPacker returns a Packer that caches downloads in folder, and the inputs of each Package in results.
func NewPacker(folder cache.Folder, results *reuse.Cache) *Packer {
	return &Packer{
		downloader: newDownloader(), lifetime: context.Background(), fetch: (*repoClient).fetch, cache: folder, results: results,
		used: map[Download]*Archive{}, cachedDownloads: map[Download]bool{}, ranges: map[Range]Remote{},
	}
}

// Pack packs the chart in dir. A failed download is retried when Pack is called with a new attempt number. Pack takes no context, because
// Applications share its downloads. See DownloadFrom.
func (p *Packer) Pack(tree *source.Tree, dir string, attempt int) (*Package, error) {
	return p.PackWithCredentials(tree, dir, false, attempt)
}

// PackWithCredentials is like Pack, but sets Remote.PassCredentials for each dependency.
func (p *Packer) PackWithCredentials(tree *source.Tree, dir string, passCredentials bool, attempt int) (*Package, error) {
	return p.packages.Get(packageKey{tree, dir, attempt, passCredentials}, func() (*Package, error) {
		reader := tree.Reader()
		files, err := readChart(reader, dir)
		if err != nil {
			return nil, err
		}
		b := p.newBuilder(dir, files, reader, attempt)
		b.passCredentials = passCredentials
		if earlier := p.cachedInputs(tree, dir); earlier != nil {
			// Keep the versions that ranges resolved to earlier, or one element would get different versions on different clusters.
			maps.Copy(b.resolved, earlier.Versions)
		}
		packed, err := b.finish()
		if err == nil && !tree.IsEdited {
			reuse.Put(p.results, reuse.Shared(p.inputsKeys(tree, dir)[0]), packageInputs{packed.ID, reader.Reads, b.resolved, packed.Downloads})
			p.recordDependencies(tree, dir, b.resolved, input.Undecided)
		}
		return packed, err
	})
}

func (p *Packer) newBuilder(dir string, files []*loader.BufferedFile, reader *source.Reader, attempt int) *builder {
	return &builder{bundle: bundle{Engine: cmp.Or(p.Engine, Helm3), Dir: dir, Files: files, LocalDirs: map[string]string{}}, reader: reader, packer: p, attempt: attempt, resolved: map[int]string{}}
}

func (b *builder) finish() (*Package, error) {
	if err := b.addDependencies(); err != nil {
		return nil, err
	}
	if err := b.resolveFiles(); err != nil {
		return nil, err
	}
	if err := b.checkLimits(); err != nil {
		return nil, err
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(b.bundle); err != nil {
		return nil, err
	}
	return &Package{ID: b.digest(), Data: data.Bytes(), Warnings: b.warnings, Downloads: b.downloads, Reads: b.reader.Reads}, nil
}

// digest hashes the content and not its gob encoding, which varies between processes.
func (b *builder) digest() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%s %q %q %v", b.Engine.Version(), b.Dir, b.LocalDirs, b.warnings)
	for _, file := range b.Files {
		fmt.Fprintf(hash, "%q %d ", file.Name, len(file.Data))
		hash.Write(file.Data)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// readChart is Helm's loader.LoadDir for a git tree.
func readChart(reader *source.Reader, dir string) ([]*loader.BufferedFile, error) {
	if _, err := reader.Stat(path.Join(dir, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return nil, finding.Errorf(ruleChart, "%s has no Chart.yaml", dir).At(dir, 0).
			Fix("Add a Chart.yaml, or move the folder elsewhere.")
	}
	ignoreFile := path.Join(dir, ignore.HelmIgnore)
	patterns, err := reader.ReadFile(ignoreFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := parseIgnoreRules(patterns.Data, ignoreFile)
	if err != nil {
		return nil, err
	}
	inChart := func(name string) string { return strings.TrimPrefix(name, dir+"/") }
	names, err := reader.Walk(dir, func(name string, isDir bool) bool { return rules.Ignore(inChart(name), entryInfo{isDir: isDir}) })
	if err != nil {
		return nil, err
	}
	var files []*loader.BufferedFile
	remaining := archive.MaxDecompressedChartSize
	for _, name := range names {
		content, err := readChartFile(reader, name, inChart(name))
		if err != nil {
			return nil, err
		}
		if remaining -= int64(len(content.Data)); remaining < 0 {
			return nil, finding.Errorf(ruleChart, "the chart is over Helm's limit of %d MiB", archive.MaxDecompressedChartSize>>20).
				At(name, 0).Fix("List the files that it doesn't need in .helmignore.")
		}
		files = append(files, &loader.BufferedFile{Name: inChart(name), Data: bytes.TrimPrefix(content.Data, []byte("\ufeff"))})
	}
	return files, nil
}

// unpack reads an archive with Helm 4's size limits, which are the higher ones. The engine's own limits apply when the chart loads.
func unpack(data []byte) ([]*loader.BufferedFile, error) {
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	return mapSlice(files, func(f *archive.BufferedFile) *loader.BufferedFile {
		return &loader.BufferedFile{Name: f.Name, Data: f.Data}
	}), err
}

func parseIgnoreRules(text []byte, name string) (*ignore.Rules, error) {
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, finding.Errorf(ruleChart, "%v", err).At(name, 0).Fix("Correct the pattern.")
	}
	rules.AddDefaults()
	return rules, nil
}

// entryInfo implements IsDir, the only method of fs.FileInfo that Helm's ignore rules call.
type entryInfo struct {
	fs.FileInfo
	isDir bool
}

func (e entryInfo) IsDir() bool { return e.isDir }

// packageInputs is the cache record of what a Package was built from. While those files are unchanged, the Package is assumed to be
// unchanged too, so its ID is known without reading or downloading the chart.
type packageInputs struct {
	ID    string       `json:"id"`
	Reads source.Reads `json:"reads"`
	// Versions maps the index of each dependency to the version that its range resolved to.
	Versions  map[int]string `json:"versions,omitempty"`
	Downloads []Download     `json:"downloads,omitempty"`
}

// inputsKeys returns the cache keys to try. Each pin has its own record. A new pin falls back on the record for the unpinned tree.
func (p *Packer) inputsKeys(tree *source.Tree, dir string) []string {
	return []string{reuse.Digest("chart", p.Engine.Version(), p.Lock, tree.Pin, dir), reuse.Digest("chart", p.Engine.Version(), p.Lock, "", dir)}
}

func (p *Packer) cachedInputs(tree *source.Tree, dir string) *packageInputs {
	found, _ := p.inputs.Get(packageKey{tree: tree, dir: dir}, func() (*packageInputs, error) {
		for _, key := range p.inputsKeys(tree, dir) {
			if r, ok := reuse.Get[packageInputs](p.results, reuse.Shared(key)); ok && len(r.Reads) > 0 && len(tree.ChangedPaths(r.Reads)) == 0 && p.matchesVendored(r.Downloads) {
				reuse.Put(p.results, reuse.Shared(p.inputsKeys(tree, dir)[0]), r)
				p.addCachedDownloads(r.Downloads)
				p.recordDependencies(tree, dir, r.Versions, input.Older)
				return &r, nil
			}
		}
		return nil, nil
	})
	return found
}

// CachedID returns the ID that Pack would return, if the result cache has it.
func (p *Packer) CachedID(tree *source.Tree, dir string) (id string, ok bool) {
	if r := p.cachedInputs(tree, dir); r != nil {
		return r.ID, true
	}
	return "", false
}

// ChangedFiles lists the files of a chart that have changed since the last run read them.
func (p *Packer) ChangedFiles(tree *source.Tree, dir string) []string {
	changed, _ := p.changes.Get(packageKey{tree: tree, dir: dir}, func() ([]string, error) {
		for _, key := range p.inputsKeys(tree, dir) {
			if r, ok := reuse.Get[packageInputs](p.results, reuse.Shared(key)); ok {
				return tree.ChangedPaths(r.Reads), nil
			}
		}
		return nil, nil
	})
	return changed
}

const maxArchiveDepth = 16

var (
	// Helm's loader parses the files that match parsedFile and unpacks those that match packedChart, in every subchart too.
	parsedFile  = regexp.MustCompile(`^(charts/[^_./][^/]*/)*(Chart\.(yaml|lock)|requirements\.(yaml|lock)|values\.yaml)$`)
	packedChart = regexp.MustCompile(`^(charts/[^_./][^/]*/)*charts/[^_./][^/]*\.tgz$`)
)

// checkLimits rejects a chart that would expand too much when loaded. Helm only limits each archive separately, and not YAML.
func (b *bundle) checkLimits() error {
	remaining := archive.MaxDecompressedChartSize
	var visit func(files []*loader.BufferedFile, within string, depth int) error
	visit = func(files []*loader.BufferedFile, within string, depth int) error {
		for _, file := range files {
			name := path.Join(within, file.Name)
			if remaining -= int64(len(file.Data)); remaining < 0 || depth > maxArchiveDepth {
				return finding.Errorf(ruleChart, "with its subcharts unpacked, the chart is over the limit of %d MiB, or of %d nested archives",
					archive.MaxDecompressedChartSize>>20, maxArchiveDepth).At(b.inRepository(within), 0).Fix("Look for a subchart that is too large or nested too deeply.")
			}
			var err error
			if parsedFile.MatchString(file.Name) {
				err = b.checkYAML(b.inRepository(name), file.Data)
			} else if packedChart.MatchString(file.Name) {
				// Helm's loader reports an unreadable archive later.
				inner, _ := unpack(file.Data)
				err = visit(inner, name, depth+1)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return visit(b.Files, "", 0)
}

func (b *bundle) checkYAML(name string, text []byte) error {
	if err := yamlfile.CheckReadable(name, text); err != nil {
		return err
	}
	documents, _ := b.Engine.dialect().documentsOf(name, text) // The loader reports a file that can't be split.
	for _, document := range documents {
		if err := yamlfile.CheckLimits(name, document.Text); err != nil {
			return err
		}
	}
	return nil
}
