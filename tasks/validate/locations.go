package validate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/check/kube/pulled"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/remote/download"
	"github.com/sluice-run/sluice/internal/reuse/cache"
	"github.com/sluice-run/sluice/internal/runtimes/worker"
	"github.com/sluice-run/sluice/internal/task"
)

const (
	maxSchemaMiB = 16
)

// location is a path or URL template, in the format of kubeconform's -schema-location.
type location struct {
	*template.Template
	text string
}

// placeholders are the template's variables. They match kubeconform's with -strict.
type placeholders struct {
	Group, ResourceKind, ResourceAPIVersion, KindSuffix, NormalizedKubernetesVersion, StrictSuffix string
}

func parseLocations(s task.Settings, texts []string) (parsed []location) {
	for _, text := range texts {
		// In kubeconform this means Kubernetes' own kinds, whose schemas Sluice has built in.
		if text == "default" {
			continue
		}
		l, err := parseLocation(text)
		if err != nil {
			s.Invalid("schema_locations", "%q %v.", redact.URLs(text), err)
			continue
		}
		parsed = append(parsed, l)
	}
	return parsed
}

func parseLocation(text string) (location, error) {
	if beforeQuery, _, _ := strings.Cut(text, "?"); !strings.HasSuffix(text, "json") && !strings.HasSuffix(beforeQuery, "json") {
		text += "/{{.NormalizedKubernetesVersion}}-standalone{{.StrictSuffix}}/{{.ResourceKind}}{{.KindSuffix}}.json"
	}
	parsed, err := template.New("").Parse(text)
	var sample string
	if err == nil {
		sample, err = location{parsed, text}.expand(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}, "1.34.0")
	}
	if err != nil {
		return location{}, errors.New("is not a valid template. It may use {{.Group}}, {{.ResourceKind}}, {{.ResourceAPIVersion}}, {{.KindSuffix}}, " +
			"{{.NormalizedKubernetesVersion}} and {{.StrictSuffix}}")
	}
	if !isURL(sample) && (strings.Contains(text, "://") || !fs.ValidPath(sample)) {
		return location{}, errors.New("is neither a path inside the repository nor an HTTP URL")
	}
	return location{parsed, text}, nil
}

func (l location) expand(kind schema.GroupVersionKind, kubeVersion string) (string, error) {
	v, err := version.ParseGeneric(kubeVersion)
	if err != nil {
		return "", err
	}
	shortGroup, _, _ := strings.Cut(kind.Group, ".")
	var name strings.Builder
	err = l.Execute(&name, placeholders{
		Group:                       kind.Group,
		ResourceKind:                strings.ToLower(kind.Kind),
		ResourceAPIVersion:          kind.Version,
		KindSuffix:                  strings.ToLower("-" + shortGroup + "-" + kind.Version),
		NormalizedKubernetesVersion: fmt.Sprintf("v%d.%d.%d", v.Major(), v.Minor(), v.Patch()),
		StrictSuffix:                "-strict",
	})
	if isURL(name.String()) {
		return name.String(), err
	}
	return path.Clean(name.String()), err
}

func isURL(name string) bool {
	return strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://")
}

// locations finds schemas in schema_locations. It reads each one once per run.
type locations struct {
	list  []location
	tree  *source.Tree
	cache cache.Folder
	files memo.Map[readKey, *source.Content]
}

// readKey includes the attempt number, so that only a retry reads the schema again.
type readKey struct {
	name    string
	attempt int
}

// safeKind keeps a rendered apiVersion or kind from redirecting a path or URL, for example with "..".
var safeKind = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*/[\w-]+/[\w-]+$`)

// find returns the kind's schema from the first location that has one, or nil.
func (l *locations) find(ctx context.Context, kind schema.GroupVersionKind, kubeVersion string, attempt int) (*source.Content, error) {
	if len(l.list) == 0 || !safeKind.MatchString(kind.Group+"/"+kind.Version+"/"+kind.Kind) {
		return nil, nil
	}
	for _, candidate := range l.list {
		name, err := candidate.expand(kind, kubeVersion)
		if err != nil {
			return nil, err
		}
		file, err := worker.RunCancelable(ctx, func() (*source.Content, error) {
			return l.files.Get(readKey{name, attempt}, func() (*source.Content, error) { return l.read(context.WithoutCancel(ctx), name) })
		})
		if !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	return nil, nil
}

func (l *locations) read(ctx context.Context, name string) (*source.Content, error) {
	if !isURL(name) {
		content, err := l.tree.Reader().ReadFile(name)
		return &content, err
	}
	key := "schema " + name
	data, cached := l.cache.Get(key)
	if !cached {
		var err error
		if data, err = downloadSchema(ctx, name); err != nil {
			return nil, err
		}
		// A response that isn't JSON, such as a proxy's login page, must not be cached.
		if json.Valid(data) {
			l.cache.Put(key, data)
		}
	}
	return &source.Content{Path: redact.URLs(name), ID: worker.Files{}.Add(data), Data: data}, nil
}

func downloadSchema(ctx context.Context, address string) ([]byte, error) {
	data, err := download.Get(ctx, download.Client(ctx, nil, maxSchemaMiB), address, nil)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, finding.Errorf(pulled.RuleUnreadable, "%s can't be downloaded: %v", redact.URLs(address), err).
			Fix("Try again, or commit the schema and name its path in schema_locations.")
	}
	return data, err
}
