// Package helm is the one adapter for Helm. A Packer, on the host, gathers a
// chart and its dependencies into one file. A Renderer, in a worker, renders it.
package helm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/ignore"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/credentials"
	"github.com/sluice-run/sluice/internal/reuse"
	"github.com/sluice-run/sluice/internal/reuse/cache"
)

// Version is the release of Helm 3.
const Version = "v3.19.5"

const (
	ruleChart      = "chart-invalid"
	ruleDependency = "chart-dependency"
	// RuleDownload is the one failure of packing that another try may cure.
	RuleDownload = "chart-download"
)

// Package is a chart with all of its dependencies, as one file for a worker.
type Package struct {
	// ID is a digest of the content, downloads included.
	ID       string
	Data     []byte
	Warnings []finding.Finding
	// Downloads are the archives that went into it.
	Downloads []Download
	// Reads are those of the repository that went into it.
	Reads source.Reads
	// Unpacked has the files of a Remote chart, by their paths inside it.
	Unpacked map[string][]byte
}

// bundle is what a Package's Data decodes to.
type bundle struct {
	Engine Engine
	Dir    string
	// Files are as they would be after `helm dependency build`.
	Files []*loader.BufferedFile
	// Linked maps a folder under charts/ to the folder in the repository that a file:// dependency put there.
	Linked map[string]string
}

// Packer makes each Package once a run.
type Packer struct {
	// Engine will render the Packages, and is part of their IDs. These fields are set before the first use.
	Engine Engine
	// Offline refuses the network.
	Offline bool
	Vendor  Vendor
	// Lock identifies the versions that Vendor holds ranges to. When it changes, every chart is packed anew.
	Lock string
	// Credentials outrank those of Helm itself.
	Credentials *credentials.Set

	downloader *downloader
	ask        func(s *server, resolve bool) ([]byte, error)
	cache      cache.Folder
	memory     *reuse.Cache
	packages   memo.Map[packageKey, *Package]
	recipes    memo.Map[packageKey, *recipe]
	changes    memo.Map[packageKey, []string]
	remotes    memo.Map[downloadKey, *Package]
	versions   memo.Map[downloadKey, string]
	archives   memo.Map[downloadKey, *Archive]
	replaced   memo.Map[Download, bool]

	mu       sync.Mutex
	used     map[Download]*Archive
	recalled map[Download]bool
	ranges   map[Range]bool
}

type packageKey struct {
	tree    *source.Tree
	dir     string
	attempt int
	pass    bool
}

// NewPacker returns a Packer that keeps its downloads in folder.
func NewPacker(folder cache.Folder, m *reuse.Cache) *Packer {
	return &Packer{downloader: newDownloader(), ask: (*server).ask, cache: folder, memory: m, used: map[Download]*Archive{}}
}

// Pack gathers the chart in dir. A download that failed is tried once more for
// each new attempt number. Helm's downloads can't be cancelled, so neither can Pack.
func (p *Packer) Pack(tree *source.Tree, dir string, attempt int) (*Package, error) {
	return p.PackPassing(tree, dir, false, attempt)
}

// PackPassing is Pack with a Remote's PassCredentials, for each dependency.
func (p *Packer) PackPassing(tree *source.Tree, dir string, passCredentials bool, attempt int) (*Package, error) {
	return p.packages.Get(packageKey{tree, dir, attempt, passCredentials}, func() (*Package, error) {
		reader := tree.Reader()
		files, err := readChart(reader, dir)
		if err != nil {
			return nil, err
		}
		b := p.newBuilder(dir, files, reader, attempt)
		b.passCredentials = passCredentials
		if earlier := p.recipe(tree, dir); earlier != nil {
			// Ranges stay where they were, or the clusters of one element would drift apart.
			maps.Copy(b.resolved, earlier.Versions)
		}
		packed, err := b.finish()
		if err == nil {
			reuse.Put(p.memory, reuse.Shared(p.recipeKeys(tree, dir)[0]), recipe{packed.ID, reader.Reads, b.resolved, packed.Downloads})
		}
		return packed, err
	})
}

func (p *Packer) newBuilder(dir string, files []*loader.BufferedFile, reader *source.Reader, attempt int) *builder {
	return &builder{bundle: bundle{cmp.Or(p.Engine, Helm3), dir, files, map[string]string{}}, reader: reader, packer: p, attempt: attempt, resolved: map[int]string{}}
}

func (b *builder) finish() (*Package, error) {
	if err := b.addDependencies(); err != nil {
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

// digest doesn't hash the gob, whose bytes vary from one process to the next.
func (b *builder) digest() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%s %q %q %v", b.Engine.Version(), b.Dir, b.Linked, b.warnings)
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
	rules, err := readIgnoreRules(reader, path.Join(dir, ignore.HelmIgnore))
	if err != nil {
		return nil, err
	}
	inChart := func(name string) string { return strings.TrimPrefix(name, dir+"/") }
	names, err := reader.Walk(dir, func(name string, isDir bool) bool { return rules.Ignore(inChart(name), entryInfo{isDir: isDir}) })
	if err != nil {
		return nil, err
	}
	var files []*loader.BufferedFile
	room := archive.MaxDecompressedChartSize
	for _, name := range names {
		content, err := reader.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if room -= int64(len(content.Data)); room < 0 {
			return nil, finding.Errorf(ruleChart, "the chart is over Helm's limit of %d MiB", archive.MaxDecompressedChartSize>>20).
				At(name, 0).Fix("List what it doesn't need in .helmignore.")
		}
		files = append(files, &loader.BufferedFile{Name: inChart(name), Data: bytes.TrimPrefix(content.Data, []byte("\ufeff"))})
	}
	return files, nil
}

// unpack reads an archive under Helm 4's limits, which are the wider. Loading the chart applies its own engine's.
func unpack(data []byte) ([]*loader.BufferedFile, error) {
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	return mapSlice(files, func(f *archive.BufferedFile) *loader.BufferedFile {
		return &loader.BufferedFile{Name: f.Name, Data: f.Data}
	}), err
}

func readIgnoreRules(reader *source.Reader, name string) (*ignore.Rules, error) {
	content, err := reader.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseIgnoreRules(content.Data, name)
}

func parseIgnoreRules(text []byte, name string) (*ignore.Rules, error) {
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, finding.Errorf(ruleChart, "%v", err).At(name, 0).Fix("Correct the pattern.")
	}
	rules.AddDefaults()
	return rules, nil
}

// entryInfo is the fs.FileInfo of which Helm's ignore rules ask one thing.
type entryInfo struct {
	fs.FileInfo
	isDir bool
}

func (e entryInfo) IsDir() bool { return e.isDir }
