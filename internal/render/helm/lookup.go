package helm

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// RuleLookup is the rule id for a lookup that could not be answered.
const RuleLookup = "lookup-failed"

// Query holds the arguments of a lookup call. An empty Name asks for a list.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// Answer is a cluster's response to a Query. It may contain a Secret, so it must never be stored or shown.
type Answer struct {
	Query
	// Object is JSON. It is empty if the object doesn't exist.
	Object []byte
	// Failure is an error message. A render that makes this lookup fails with it.
	Failure string
}

// cluster answers one Request's lookups from its Answers, and records those that it can't answer. A nil cluster finds nothing.
type cluster struct {
	answers    []Answer
	unanswered []Query
	// probing is true during the extra renders that look for unstable fields. Lookups that only they make are not fetched.
	probing bool

	asked   bool
	failure string
	// secrets holds the values of each Secret that was read, both base64-encoded and decoded.
	secrets map[string]bool
}

func (c *cluster) lookUp(q Query) (map[string]any, error) {
	object := map[string]any{}
	if c == nil {
		return object, nil
	}
	c.asked = true
	i := slices.IndexFunc(c.answers, func(a Answer) bool { return a.Query == q })
	switch {
	case i < 0:
		if !c.probing && !slices.Contains(c.unanswered, q) {
			c.unanswered = append(c.unanswered, q)
		}
	case c.answers[i].Failure != "":
		c.failure = c.answers[i].Failure
		return nil, errors.New(c.failure)
	case len(c.answers[i].Object) > 0:
		// Each call gets its own copy, because templates can modify it.
		if err := kubejson.Unmarshal(c.answers[i].Object, &object); err != nil {
			return nil, errors.New("the cluster's response is not a JSON object")
		}
		c.recordSecrets(object)
	}
	return object, nil
}

func itemsOf(list map[string]any) (items []map[string]any) {
	all, _ := list["items"].([]any)
	for _, item := range all {
		if object, ok := item.(map[string]any); ok {
			items = append(items, object)
		}
	}
	return items
}

func (c *cluster) recordSecrets(object map[string]any) {
	for _, each := range append(itemsOf(object), object) {
		if each["kind"] != "Secret" {
			continue
		}
		data, _ := each["data"].(map[string]any)
		for _, value := range data {
			encoded, _ := value.(string)
			decoded, _ := base64.StdEncoding.DecodeString(encoded) // A value that isn't base64 is still recorded as written.
			c.secrets[encoded], c.secrets[strings.TrimSpace(string(decoded))] = true, true
		}
	}
}

// hasUnanswered is true if the render has made a lookup that has no answer yet.
func (c *cluster) hasUnanswered() bool { return c != nil && len(c.unanswered) > 0 }

// finish adds the outcome of the lookups to a result, and removes Secret values from its findings.
func (c *cluster) finish(result Result, root *chart.Chart) Result {
	if c == nil {
		return result
	}
	if c.hasUnanswered() {
		return Result{Unanswered: c.unanswered}
	}
	result.LookedUp = c.asked
	for i, f := range result.Findings {
		switch {
		case f.Rule == ruleTemplate && c.failure != "":
			f.Rule, f.Message = RuleLookup, c.failure
			f = f.Fix("Check that the cluster can be reached, serves the kind, and lets this user get and list it.")
		case len(c.secrets) > 0 && f.Severity == finding.Error:
			f.Message = hideCause(f.Message, root, "has read a Secret and the error may contain its data")
		}
		f.Message, f.Object = c.redactSecrets(f.Message), c.redactSecrets(f.Object)
		result.Findings[i] = f
	}
	for _, object := range result.Objects {
		if c.leaksInto(object.Document) {
			result.Leaks = append(result.Leaks, finding.Errorf("lookup-secret", "the object holds data from a Secret that the chart looked up, which would be written to git").
				At(object.File, 0).About(c.redactSecrets(object.Label())).Fix("Have the workload read the Secret itself, or add a waiver if the data is public, such as a CA certificate."))
		}
	}
	return result
}

var failedCall = regexp.MustCompile(`^at <.*?>: `)

// hideCause keeps only the parts of a message that appear in the chart's templates, because a template can encode a Secret in any way.
func hideCause(message string, c *chart.Chart, why string) string {
	if inTemplates(message, c) {
		return message
	}
	call := failedCall.FindString(message)
	if !inTemplates(strings.TrimSuffix(strings.TrimPrefix(call, "at <"), ">: "), c) {
		call = ""
	}
	return call + "the error is hidden, because the chart " + why
}

func inTemplates(text string, c *chart.Chart) bool {
	return slices.ContainsFunc(c.Templates, func(f *chart.File) bool { return bytes.Contains(f.Data, []byte(text)) }) ||
		slices.ContainsFunc(c.Dependencies(), func(subchart *chart.Chart) bool { return inTemplates(text, subchart) })
}

// minSecretLength prevents false matches on short values such as "admin" and "5432".
const minSecretLength = 8

func (c *cluster) redactSecrets(text string) string {
	for secret := range c.secrets {
		if len(secret) >= minSecretLength {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return text
}

// leaksInto is true if d contains data from a Secret that was looked up. It skips Secrets, which are checked separately.
func (c *cluster) leaksInto(d *manifest.Document) bool {
	var object any
	if len(c.secrets) == 0 || d.Kind == "Secret" && d.Group() == "" || kubejson.Unmarshal(d.JSON, &object) != nil {
		return false
	}
	var containsSecret func(any) bool
	containsSecret = func(value any) bool {
		switch v := value.(type) {
		case map[string]any:
			for key, item := range v {
				if containsSecret(key) || containsSecret(item) {
					return true
				}
			}
		case []any:
			return slices.ContainsFunc(v, containsSecret)
		case string:
			return c.redactSecrets(v) != v
		}
		return false
	}
	return containsSecret(object)
}

// GetClientFor implements engine.ClientProvider, which Helm's lookup function calls.
func (c *cluster) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return clusterClient{cluster: c, query: Query{APIVersion: apiVersion, Kind: kind}}, true, nil
}

// clusterClient implements only the three methods that lookup calls.
type clusterClient struct {
	dynamic.NamespaceableResourceInterface
	cluster *cluster
	query   Query
}

func (c clusterClient) Namespace(name string) dynamic.ResourceInterface {
	c.query.Namespace = name
	return c
}

func (c clusterClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	c.query.Name = name
	object, err := c.cluster.lookUp(c.query)
	if err == nil && len(object) == 0 {
		err = apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	return &unstructured.Unstructured{Object: object}, err
}

func (c clusterClient) List(ctx context.Context, _ metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	list, err := c.Get(ctx, "", metav1.GetOptions{})
	items := mapSlice(itemsOf(list.Object), func(item map[string]any) unstructured.Unstructured { return unstructured.Unstructured{Object: item} })
	return &unstructured.UnstructuredList{Object: list.Object, Items: items}, err
}
