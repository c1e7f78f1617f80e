package helm

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// loaded is a parsed chart. It is shared, and each render works on a copy.
type loaded struct {
	engine Engine
	root   *chart.Chart
	// members has an entry for the chart and each subchart. The key is its first
	// raw file, which Helm's aliasing and our copying both leave in place.
	members map[*chart.File]*member

	switchNames map[string]bool
	variants    memo.Map[string, *chart.Chart]
}

// member is what Sluice knows about one chart of the tree, beyond what Helm does.
type member struct {
	// dir is its folder in the repository, or the one that it would unpack to.
	dir string
	// schema is nil for a chart that has none.
	schema       func() (*valuesSchema, error)
	instrumented func() instrumented
}

func load(data []byte, schemas *schemaCache) (*loaded, error) {
	var b bundle
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&b); err != nil {
		return nil, err
	}
	root, err := b.Engine.dialect().load(&b)
	if err != nil {
		return nil, err
	}
	if root.Metadata.Type == "library" {
		return nil, finding.Errorf(ruleChart, "a library chart can't be rendered on its own").At(path.Join(b.Dir, "Chart.yaml"), 0).
			Fix("Move it to another folder, and depend on it with a file:// repository.")
	}
	l := &loaded{engine: b.Engine, root: root, members: map[*chart.File]*member{}, switchNames: map[string]bool{}}
	l.variants.Budget = 64
	l.index(root, "", &b, schemas)
	return l, nil
}

// index records a chart and its subcharts. inBundle is the chart's folder within the bundle.
func (l *loaded) index(c *chart.Chart, inBundle string, b *bundle, schemas *schemaCache) {
	m := &member{dir: b.inRepository(inBundle)}
	m.instrumented = sync.OnceValue(func() instrumented { return instrumentChart(c, m.dir) })
	if c.Schema != nil {
		m.schema = sync.OnceValues(func() (*valuesSchema, error) { return schemas.get(c.Schema) })
	}
	l.members[c.Raw[0]] = m
	l.noteSwitches(c)

	// Helm leaves subcharts in the order of a Go map, which would reach the order of CRDs.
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

func (l *loaded) member(c *chart.Chart) *member { return l.members[c.Raw[0]] }

func rawFile(c *chart.Chart, name string) []byte {
	for _, file := range c.Raw {
		if file.Name == name {
			return file.Data
		}
	}
	return nil
}

func (b *bundle) inRepository(name string) string {
	for folder, dir := range b.Linked {
		if rest, ok := strings.CutPrefix(name, folder); ok {
			return dir + rest
		}
	}
	return path.Join(b.Dir, name)
}

// explain finds the file behind an error from Helm's loader, which names neither folder nor line.
func (b *bundle) explain(cause error) error {
	for _, file := range b.Files {
		if base := path.Base(file.Name); (base == "values.yaml" || base == "Chart.yaml") && !strings.Contains(file.Name, "templates/") {
			if _, err := parseLayer(b.Engine, b.inRepository(file.Name), file.Data); err != nil {
				return err
			}
		}
	}
	message := cause.Error()
	for folder, dir := range b.Linked {
		message = strings.ReplaceAll(message, path.Base(folder), dir)
	}
	return invalidChart(b.Dir, errors.New(message))
}

// clone copies what Helm changes while it renders. Templates, files and default values are only read.
func clone(c *chart.Chart) *chart.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata = &metadata
	// sortAlpha sorts a []string where it lies.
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
