package helm

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// loadedChart is a parsed chart. It is shared, and each render works on a copy.
type loadedChart struct {
	engine Engine
	root   *chart.Chart
	// infos has an entry for the chart and each subchart. The key is the chart's first raw file, because that pointer survives both Helm's
	// aliasing and clone.
	infos map[*chart.File]*chartInfo

	// defaultsDigest returns the digestOfValues of the root chart's values.yaml.
	defaultsDigest func() string
	hasManifests   bool
	unread         []unreadFile
	// missingDependencies is the bundle's.
	missingDependencies []finding.Finding

	conditionKeys map[string]bool
	variants      memo.Map[string, *chart.Chart]
}

// chartInfo is the extra data that Sluice keeps about a chart or subchart.
type chartInfo struct {
	// dir is the chart's folder in the repository. For an archive, it is the folder that the archive would unpack to.
	dir string
	// schema is nil for a chart that has none.
	schema       func() (*valuesSchema, error)
	instrumented func() instrumented
}

func load(data []byte, schemas *schemaCache) (*loadedChart, error) {
	var b bundle
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&b); err != nil {
		return nil, err
	}
	root, err := b.Engine.dialect().load(&b)
	if _, isFinding := errors.AsType[finding.Finding](err); isFinding {
		return nil, err
	} else if err != nil {
		return nil, errors.New(yamlfile.WithoutValues(err.Error()))
	}
	if root.Metadata.Type == "library" {
		return nil, finding.Errorf(ruleChart, "a library chart can't be rendered on its own").At(path.Join(b.Dir, "Chart.yaml"), 0).
			Fix("Move it to another folder, and depend on it with a file:// repository.")
	}
	l := &loadedChart{engine: b.Engine, root: root, unread: b.Unread, missingDependencies: b.MissingDependencies, infos: map[*chart.File]*chartInfo{}, conditionKeys: map[string]bool{}}
	l.variants.Budget = 64
	l.defaultsDigest, l.hasManifests = sync.OnceValue(func() string { return digestOfValues(root.Values) }), hasManifests(root)
	l.index(root, "", &b, schemas)
	return l, nil
}

// index records a chart and its subcharts. inBundle is the chart's folder within the bundle.
func (l *loadedChart) index(c *chart.Chart, inBundle string, b *bundle, schemas *schemaCache) {
	info := &chartInfo{dir: b.inRepository(inBundle)}
	info.instrumented = sync.OnceValue(func() instrumented { return instrumentChart(c, info.dir) })
	if c.Schema != nil {
		info.schema = sync.OnceValues(func() (*valuesSchema, error) {
			return schemas.Get(string(c.Schema), func() (*valuesSchema, error) { return compileSchema(c.Schema) })
		})
	}
	l.infos[c.Raw[0]] = info
	l.addConditionKeys(c)

	// Helm returns subcharts in Go map order, which would make the order of CRDs random.
	subcharts := slices.SortedFunc(slices.Values(c.Dependencies()), func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(b.Metadata.Version, a.Metadata.Version))
	})
	c.SetDependencies(subcharts...)
	for _, subchart := range subcharts {
		folder := "charts/" + subchart.Name()
		for _, file := range c.Raw {
			if unpacked, _ := path.Match("charts/*/Chart.yaml", file.Name); unpacked && bytes.Equal(file.Data, rawFile(subchart, "Chart.yaml")) {
				folder = path.Dir(file.Name)
			}
		}
		l.index(subchart, path.Join(inBundle, folder), b, schemas)
	}
}

func (l *loadedChart) chartInfo(c *chart.Chart) *chartInfo { return l.infos[c.Raw[0]] }

func rawFile(c *chart.Chart, name string) []byte {
	for _, file := range c.Raw {
		if file.Name == name {
			return file.Data
		}
	}
	return nil
}

func (b *bundle) inRepository(name string) string {
	for folder, dir := range b.LocalDirs {
		if rest, ok := strings.CutPrefix(name, folder); ok {
			return dir + rest
		}
	}
	return path.Join(b.Dir, name)
}

// locateError finds the file that caused an error from Helm's loader, which names neither the folder nor the line.
func (b *bundle) locateError(cause error) error {
	for _, file := range b.Files {
		if base := path.Base(file.Name); (base == "values.yaml" || base == "Chart.yaml") && !strings.Contains(file.Name, "templates/") {
			if _, err := parseLayer(b.Engine, b.inRepository(file.Name), file.Data); err != nil {
				return err
			}
		}
	}
	message := cause.Error()
	for folder, dir := range b.LocalDirs {
		message = strings.ReplaceAll(message, path.Base(folder), dir)
	}
	return invalidChart(b.Dir, errors.New(message))
}

// clone copies the parts of a chart that Helm modifies while rendering. Templates, files and default values are shared.
func clone(c *chart.Chart) *chart.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata = &metadata
	// sortAlpha sorts a []string in place.
	metadata.Keywords, metadata.Sources = slices.Clone(metadata.Keywords), slices.Clone(metadata.Sources)
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	var subcharts []*chart.Chart
	for _, subchart := range c.Dependencies() {
		subcharts = append(subcharts, clone(subchart))
	}
	copied.SetDependencies(subcharts...)
	return &copied
}

// applyDependencies returns a private copy of the chart with aliases and imports applied, and without disabled subcharts. Helm copies all
// values several times to do this, so the result is cached by the values that conditions and tags can read.
func (l *loadedChart) applyDependencies(values map[string]any) (*chart.Chart, error) {
	conditions := l.conditionValues(values)
	key, err := json.Marshal(conditions)
	if err != nil {
		return nil, err
	}
	c, err := l.variants.Get(string(key), func() (*chart.Chart, error) {
		return l.engine.dialect().enable(clone(l.root), conditions)
	})
	if err != nil {
		return nil, err
	}
	return clone(c), nil
}

// conditionValues returns the part of values whose key paths consist only of conditionKeys.
func (l *loadedChart) conditionValues(values map[string]any) map[string]any {
	kept := map[string]any{}
	for key, value := range values {
		if !l.conditionKeys[key] {
			continue
		}
		if inner, isMap := value.(map[string]any); isMap {
			value = l.conditionValues(inner)
		}
		kept[key] = value
	}
	return kept
}

// addConditionKeys records every key that can be part of the path to one of c's conditions or tags.
func (l *loadedChart) addConditionKeys(c *chart.Chart) {
	l.conditionKeys[c.Name()] = true
	for _, dependency := range c.Metadata.Dependencies {
		steps := strings.FieldsFunc(dependency.Condition, func(r rune) bool { return r == '.' || r == ',' })
		for _, name := range append(append(steps, dependency.Tags...), dependency.Alias, "tags", "global") {
			l.conditionKeys[name], l.conditionKeys[strings.TrimSpace(name)] = true, true
		}
	}
}
