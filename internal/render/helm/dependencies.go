package helm

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// builder does to a bundle what `helm dependency build` does to a folder.
type builder struct {
	bundle
	reader  *source.Reader
	packer  *Packer
	attempt int
	// passCredentials is Remote.PassCredentials for every dependency.
	passCredentials bool
	// resolved maps the index of each downloaded dependency to its exact version.
	resolved  map[int]string
	downloads []Download
	warnings  []finding.Finding
}

// chartMetadata is the content of a chart's Chart.yaml, requirements.yaml and lock file.
type chartMetadata struct {
	chart.Metadata
	lock *chart.Lock
	// file is the path of the file that lists the dependencies, and text is its content.
	file, lockFile string
	text           []byte
}

// vendored is a chart under charts/.
type vendored struct {
	file          *loader.BufferedFile
	name, version string
}

// addDependencies follows Argo CD: it uses charts/ unchanged if every dependency is there, and builds it otherwise.
func (b *builder) addDependencies() error {
	declared, err := readMetadata(b.Dir, b.Files)
	if err != nil || len(declared.Dependencies) == 0 {
		return err
	}
	present := vendoredCharts(b.Files)
	for _, name := range missing(declared.Dependencies, present) {
		b.MissingDependencies = append(b.MissingDependencies, finding.Errorf(ruleDependency, "dependency %q is not in charts/, and Kustomize doesn't fetch it", name).
			At(declared.file, yamlfile.RootNode(declared.text).At("dependencies").Line()).Fix("Run `helm dependency build`, and commit charts/."))
	}
	if len(b.MissingDependencies) == 0 {
		return nil
	}
	versions, err := b.versions(declared)
	if err != nil {
		return err
	}

	var added []*loader.BufferedFile
	for i, dependency := range declared.Dependencies {
		files, err := b.dependencyFiles(i, dependency, versions[i], present)
		if err != nil {
			f := finding.From(err, ruleDependency)
			if f.File == "" {
				f = f.At(declared.file, yamlfile.RootNode(declared.text).At("dependencies", strconv.Itoa(i)).Line())
			}
			return f
		}
		// One chart may be listed under several aliases.
		if len(files) > 0 && !slices.ContainsFunc(added, func(file *loader.BufferedFile) bool { return file.Name == files[0].Name }) {
			added = append(added, files...)
		}
	}
	// Helm deletes archives that are not among the dependencies.
	b.Files = append(slices.DeleteFunc(b.Files, isArchive), added...)
	return nil
}

// dependencyFiles returns the files that a dependency adds to the chart.
func (b *builder) dependencyFiles(i int, dependency *chart.Dependency, version string, present []vendored) ([]*loader.BufferedFile, error) {
	if dir, isLocal := strings.CutPrefix(dependency.Repository, "file://"); isLocal {
		return b.localDependency(dependency, dir, version)
	}
	for _, v := range present {
		if v.name == dependency.Name && (v.version == version || dependency.Repository == "") {
			if isArchive(v.file) {
				return []*loader.BufferedFile{v.file}, nil
			}
			return nil, nil
		}
	}
	if dependency.Repository == "" {
		return nil, finding.Errorf(ruleDependency, "dependency %q has no repository, and is not in charts/", dependency.Name).
			Fix("Set its repository, or commit it under charts/. Sluice doesn't read files that git ignores.")
	}
	return b.download(i, Remote{Repository: dependency.Repository, Name: dependency.Name, Version: version, PassCredentials: b.passCredentials})
}

func (b *builder) download(i int, wanted Remote) ([]*loader.BufferedFile, error) {
	failure := func(cause error) error {
		f := wanted.failure(cause)
		if f.Rule != RuleDownload || errors.Is(cause, errOffline) {
			return f
		}
		return f.Fix("Check the version, the network and the credentials (docs/credentials.md), or commit the chart under charts/. Sluice doesn't read files that git ignores.")
	}
	exact := wanted
	exact.Version = cmp.Or(b.resolved[i], wanted.Version)
	var err error
	if b.resolved[i] == "" {
		if exact.Version, err = b.packer.resolve(wanted, b.attempt); err != nil {
			return nil, failure(err)
		}
	}
	archive, err := b.packer.archive(exact, b.attempt)
	if err != nil {
		return nil, failure(err)
	}
	if b.resolved[i] = exact.Version; !slices.Contains(b.downloads, archive.Download) {
		b.downloads = append(b.downloads, archive.Download)
	}
	return []*loader.BufferedFile{{Name: "charts/" + strings.Replace(archive.Digest, ":", "-", 1) + ".tgz", Data: archive.Data}}, nil
}

func (b *builder) localDependency(dependency *chart.Dependency, relative, version string) ([]*loader.BufferedFile, error) {
	dir := path.Join(b.Dir, relative)
	if path.IsAbs(relative) || !b.reader.IsDir(dir) {
		return nil, finding.Errorf(ruleDependency, "dependency %q is at %s, which is not a folder of this repository", dependency.Name, dependency.Repository).
			Fix("Write its path relative to the chart's own folder.")
	}
	files, err := readChart(b.reader, dir)
	if err != nil {
		return nil, err
	}
	local, err := readMetadata(dir, files)
	if err != nil {
		return nil, err
	}
	if local.Name != dependency.Name || !chartutil.IsCompatibleRange(version, local.Version) {
		return nil, finding.Errorf(ruleDependency, "%s contains the chart %s %s, not %s at version %q", dir, local.Name, local.Version, dependency.Name, version).
			Fix("Correct the dependency, and run helm dependency update if the chart has a lock file.")
	}
	for _, name := range missing(local.Dependencies, vendoredCharts(files)) {
		// This message is hashed into the Package's ID, so rewording it invalidates cached renders.
		b.warnings = append(b.warnings, finding.Warningf(ruleDependency, "dependency %q is left out: Helm doesn't build the dependencies of a file:// dependency", name).
			At(local.file, 0).Fix("Commit it under %s/charts/.", dir))
	}
	folder := fmt.Sprintf("charts/sha256-%x", sha256.Sum256([]byte(dir)))
	b.LocalDirs[folder] = dir
	for _, file := range files {
		file.Name = folder + "/" + file.Name
	}
	return files, nil
}

// versions returns the version or range to download for each dependency. A lock file takes precedence.
func (b *builder) versions(declared chartMetadata) ([]string, error) {
	wanted := declared.Dependencies
	if declared.lock != nil {
		if wanted = declared.lock.Dependencies; !b.lockMatches(declared) {
			return nil, finding.Errorf(ruleDependency, "the lock file is out of sync with %s", path.Base(declared.file)).
				At(declared.lockFile, 0).Fix("Run helm dependency update %s, and commit the lock file.", b.Dir)
		}
	}
	return mapSlice(wanted, func(d *chart.Dependency) string { return d.Version }), nil
}

// lockMatches checks the lock file's digest as Helm 3 computes it. For a v1 chart, it also accepts Helm 2's digest.
func (b *builder) lockMatches(declared chartMetadata) bool {
	lock := declared.lock
	if len(lock.Dependencies) != len(declared.Dependencies) || slices.Contains(lock.Dependencies, nil) {
		return false
	}
	// Helm hashes a repository's URL instead of its alias. The lock file has that URL.
	var resolved []*chart.Dependency
	for i, dependency := range declared.Dependencies {
		withURL := *dependency
		if _, isAlias := repositoryAlias(dependency.Repository); isAlias {
			withURL.Repository = lock.Dependencies[i].Repository
		}
		resolved = append(resolved, &withURL)
	}
	matches := func(encoded []byte, err error) bool {
		return err == nil && lock.Digest == fmt.Sprintf("sha256:%x", sha256.Sum256(encoded))
	}
	return matches(json.Marshal([2][]*chart.Dependency{resolved, lock.Dependencies})) ||
		declared.APIVersion == chart.APIVersionV1 &&
			matches(json.Marshal(map[string][]*chart.Dependency{"dependencies": declared.Dependencies}))
}

func readMetadata(dir string, files []*loader.BufferedFile) (chartMetadata, error) {
	var declared chartMetadata
	for _, file := range files {
		var err error
		switch name := path.Join(dir, file.Name); file.Name {
		case "Chart.yaml", "requirements.yaml":
			declared.file, declared.text = name, file.Data
			err = yamlfile.Decode(name, file.Data, &declared.Metadata)
		case "Chart.lock", "requirements.lock":
			declared.lockFile, declared.lock = name, new(chart.Lock)
			err = yamlfile.Decode(name, file.Data, declared.lock)
		}
		if err != nil {
			return declared, err
		}
	}
	declared.APIVersion = cmp.Or(declared.APIVersion, chart.APIVersionV1)
	if err := declared.Validate(); err != nil && len(declared.Dependencies) > 0 {
		return declared, invalidChart(dir, err)
	}
	return declared, nil
}

func invalidChart(dir string, cause error) finding.Finding {
	return finding.Errorf(ruleChart, "%v", cause).At(path.Join(dir, "Chart.yaml"), 0).Fix("Correct the chart. Run helm lint %s for details.", dir)
}

// vendoredCharts lists the charts under charts/. It skips unreadable ones, which Helm's loader reports later.
func vendoredCharts(files []*loader.BufferedFile) []vendored {
	var found []vendored
	for _, file := range files {
		var contents []*loader.BufferedFile
		if isArchive(file) {
			contents, _ = unpack(file.Data)
		} else if unpacked, _ := path.Match("charts/[^_.]*/Chart.yaml", file.Name); unpacked {
			contents = []*loader.BufferedFile{{Name: "Chart.yaml", Data: file.Data}}
		}
		if declared, err := readMetadata("", contents); err == nil && declared.Name != "" {
			found = append(found, vendored{file, declared.Name, declared.Version})
		}
	}
	return found
}

func isArchive(file *loader.BufferedFile) bool {
	matched, _ := path.Match("charts/[^_.]*.tgz", file.Name)
	return matched
}

func missing(dependencies []*chart.Dependency, present []vendored) []string {
	var names []string
	for _, dependency := range dependencies {
		if !slices.ContainsFunc(present, func(v vendored) bool { return v.name == dependency.Name }) {
			names = append(names, dependency.Name)
		}
	}
	return names
}
