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
	// passCredentials is as in a Remote.
	passCredentials bool
	// resolved has the version that each downloaded dependency came to.
	resolved  map[int]string
	downloads []Download
	warnings  []finding.Finding
}

// declaration is what a chart says of itself and its dependencies.
type declaration struct {
	chart.Metadata
	lock *chart.Lock
	// file lists the dependencies, and text is its content.
	file, lockFile string
	text           []byte
}

// vendored is a chart under charts/.
type vendored struct {
	file          *loader.BufferedFile
	name, version string
}

// addDependencies follows Argo CD: charts/ is used as found if it has every dependency, and is built otherwise.
func (b *builder) addDependencies() error {
	declared, err := readDeclaration(b.Dir, b.Files)
	if err != nil || len(declared.Dependencies) == 0 {
		return err
	}
	present := vendoredCharts(b.Files)
	if len(missing(declared.Dependencies, present)) == 0 {
		return nil
	}
	versions, err := b.versions(declared)
	if err != nil {
		return err
	}

	var added []*loader.BufferedFile
	for i, dependency := range declared.Dependencies {
		files, err := b.obtain(i, dependency, versions[i], present)
		if err != nil {
			f := finding.From(err, ruleDependency)
			if f.File == "" {
				f = f.At(declared.file, yamlfile.Outline(declared.text).At("dependencies", strconv.Itoa(i)).Line())
			}
			return f
		}
		// One chart may be listed under several aliases.
		if len(files) > 0 && !slices.ContainsFunc(added, func(file *loader.BufferedFile) bool { return file.Name == files[0].Name }) {
			added = append(added, files...)
		}
	}
	// Helm deletes the archives that the build didn't ask for.
	b.Files = append(slices.DeleteFunc(b.Files, isArchive), added...)
	return nil
}

// obtain returns the files that a dependency adds to the chart.
func (b *builder) obtain(i int, dependency *chart.Dependency, version string, present []vendored) ([]*loader.BufferedFile, error) {
	if dir, isLocal := strings.CutPrefix(dependency.Repository, "file://"); isLocal {
		return b.link(dependency, dir, version)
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
			Fix("Give it a repository, or commit it under charts/. What git ignores is not read.")
	}
	return b.download(i, Remote{Repository: dependency.Repository, Name: dependency.Name, Version: version, PassCredentials: b.passCredentials})
}

func (b *builder) download(i int, wanted Remote) ([]*loader.BufferedFile, error) {
	failure := func(cause error) error {
		f := wanted.failure(cause)
		if f.Rule != RuleDownload || errors.Is(cause, errOffline) {
			return f
		}
		return f.Fix("Check the version, the network and the credentials (docs/credentials.md), or commit the chart under charts/. What git ignores is not read.")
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

func (b *builder) link(dependency *chart.Dependency, relative, version string) ([]*loader.BufferedFile, error) {
	dir := path.Join(b.Dir, relative)
	if path.IsAbs(relative) || !b.reader.IsDir(dir) {
		return nil, finding.Errorf(ruleDependency, "dependency %q is at %s, which is not a folder of this repository", dependency.Name, dependency.Repository).
			Fix("Write its path relative to the chart's own folder.")
	}
	files, err := readChart(b.reader, dir)
	if err != nil {
		return nil, err
	}
	linked, err := readDeclaration(dir, files)
	if err != nil {
		return nil, err
	}
	if linked.Name != dependency.Name || !chartutil.IsCompatibleRange(version, linked.Version) {
		return nil, finding.Errorf(ruleDependency, "%s holds %s %s, not %s at version %q", dir, linked.Name, linked.Version, dependency.Name, version).
			Fix("Correct the dependency, and run helm dependency update if the chart has a lock file.")
	}
	for _, name := range missing(linked.Dependencies, vendoredCharts(files)) {
		b.warnings = append(b.warnings, finding.Warningf(ruleDependency, "dependency %q is left out: Helm doesn't build the dependencies of a file:// dependency", name).
			At(linked.file, 0).Fix("Commit it under %s/charts/.", dir))
	}
	folder := fmt.Sprintf("charts/sha256-%x", sha256.Sum256([]byte(dir)))
	b.Linked[folder] = dir
	for _, file := range files {
		file.Name = folder + "/" + file.Name
	}
	return files, nil
}

// versions gives the version or range to get of each dependency: the lock file's, if there is one.
func (b *builder) versions(declared declaration) ([]string, error) {
	wanted := declared.Dependencies
	if declared.lock != nil {
		if wanted = declared.lock.Dependencies; !b.lockMatches(declared) {
			return nil, finding.Errorf(ruleDependency, "the lock file is out of step with %s", path.Base(declared.file)).
				At(declared.lockFile, 0).Fix("Run helm dependency update %s, and commit the lock file.", b.Dir)
		}
	}
	var versions []string
	for _, dependency := range wanted {
		versions = append(versions, dependency.Version)
	}
	return versions, nil
}

// lockMatches checks the digest that Helm 3 writes, or for a v1 chart the one that Helm 2 did.
func (b *builder) lockMatches(declared declaration) bool {
	lock := declared.lock
	if len(lock.Dependencies) != len(declared.Dependencies) || slices.Contains(lock.Dependencies, nil) {
		return false
	}
	// Helm hashes a repository's URL in place of its alias. The lock has that URL.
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

func readDeclaration(dir string, files []*loader.BufferedFile) (declaration, error) {
	var d declaration
	for _, file := range files {
		var err error
		switch name := path.Join(dir, file.Name); file.Name {
		case "Chart.yaml", "requirements.yaml":
			d.file, d.text = name, file.Data
			err = yamlfile.Decode(name, file.Data, &d.Metadata)
		case "Chart.lock", "requirements.lock":
			d.lockFile, d.lock = name, new(chart.Lock)
			err = yamlfile.Decode(name, file.Data, d.lock)
		}
		if err != nil {
			return d, err
		}
	}
	d.APIVersion = cmp.Or(d.APIVersion, chart.APIVersionV1)
	if err := d.Validate(); err != nil && len(d.Dependencies) > 0 {
		return d, invalidChart(dir, err)
	}
	return d, nil
}

func invalidChart(dir string, cause error) finding.Finding {
	return finding.Errorf(ruleChart, "%v", cause).At(path.Join(dir, "Chart.yaml"), 0).Fix("Correct the chart; helm lint %s says more.", dir)
}

// vendoredCharts passes over what it can't read: loading the chart will say why.
func vendoredCharts(files []*loader.BufferedFile) []vendored {
	var found []vendored
	for _, file := range files {
		var contents []*loader.BufferedFile
		if isArchive(file) {
			contents, _ = unpack(file.Data)
		} else if unpacked, _ := path.Match("charts/[^_.]*/Chart.yaml", file.Name); unpacked {
			contents = []*loader.BufferedFile{{Name: "Chart.yaml", Data: file.Data}}
		}
		if declared, err := readDeclaration("", contents); err == nil && declared.Name != "" {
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
