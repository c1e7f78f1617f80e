package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// Capture asks an API server what it serves. It reads only discovery and OpenAPI, which any authenticated user may do. API versions that
// the server lists but can't describe, such as an aggregated API that is down, are returned in unavailable.
func Capture(ctx context.Context, config *rest.Config) (c *Catalog, unavailable []string, err error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	var info version.Info
	if err := getJSON(ctx, client, "/version", &info); err != nil {
		return nil, nil, err
	}
	var published struct {
		Paths map[string]json.RawMessage `json:"paths"`
	}
	if err := getJSON(ctx, client, "/openapi/v3", &published); err != nil {
		return nil, nil, err
	}
	_, lists, err := client.ServerGroupsAndResources()
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		for groupVersion := range partial.Groups {
			unavailable = append(unavailable, groupVersion.String())
		}
		slices.Sort(unavailable)
	} else if err != nil {
		return nil, nil, fmt.Errorf("list the server's APIs: %w", err)
	}

	f := file{Format: formatVersion, Version: info.GitVersion, Definitions: map[string]json.RawMessage{}}
	// Two API versions may publish one definition differently; a fixed order picks the same one every time.
	slices.SortFunc(lists, func(a, b *metav1.APIResourceList) int { return cmp.Compare(a.GroupVersion, b.GroupVersion) })
	for _, list := range lists {
		if slices.Contains(unavailable, list.GroupVersion) {
			continue
		}
		var doc document
		if path := openAPIPath(list.GroupVersion); published.Paths[path] != nil {
			if err := getJSON(ctx, client, "/openapi/v3/"+path, &doc); err != nil {
				return nil, nil, err
			}
		}
		for _, kind := range kindsOf(list) {
			if err := doc.describe(&kind, f.Definitions); err != nil {
				return nil, nil, fmt.Errorf("read the schema of %s %s: %w", kind.APIVersion, kind.Kind, err)
			}
			f.Kinds = append(f.Kinds, kind)
		}
	}
	c, err = index(f)
	return c, unavailable, err
}

func getJSON[T any](ctx context.Context, client *discovery.DiscoveryClient, path string, into *T) error {
	body, err := client.RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return fmt.Errorf("get %s: %w", path, err)
	}
	return nil
}

func openAPIPath(groupVersion string) string {
	if strings.Contains(groupVersion, "/") {
		return "apis/" + groupVersion
	}
	return "api/" + groupVersion
}

func kindsOf(list *metav1.APIResourceList) []Kind {
	var kinds []Kind
	for _, resource := range list.APIResources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		kinds = append(kinds, Kind{
			APIVersion: list.GroupVersion,
			Kind:       resource.Kind,
			Namespaced: resource.Namespaced,
			HasStatus: slices.ContainsFunc(list.APIResources, func(other metav1.APIResource) bool {
				return other.Name == resource.Name+"/status"
			}),
		})
	}
	slices.SortStableFunc(kinds, func(a, b Kind) int { return cmp.Compare(a.Kind, b.Kind) })
	return slices.CompactFunc(kinds, func(a, b Kind) bool { return a.Kind == b.Kind })
}

// customDefinitionName is how the server names the schema of a CustomResourceDefinition: "com.example.v1.Widget".
func customDefinitionName(gvk schema.GroupVersionKind) string {
	parts := strings.Split(gvk.Group, ".")
	slices.Reverse(parts)
	return strings.Join(append(parts, gvk.Version, gvk.Kind), ".")
}
