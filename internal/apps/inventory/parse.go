package inventory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const (
	kindSecret, secretVersion   = "Secret", "v1"
	kindManaged, managedVersion = "ManagedCluster", "cluster.open-cluster-management.io/v1"
)

// otherFile matches the names of files that hold a tool's settings, and so need not have objects.
var otherFile = regexp.MustCompile(`^(\.|(Chart|kustomization|values|.+[._-]values|values[._-].+)\.\w+$)`)

// parse returns the clusters of a file, and an error for each part of it that may be a cluster but can't be read as one.
func parse(file source.Content) (clusters []Cluster, problems []finding.Finding) {
	text, _, _ := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), file.Data) // It replaces what it can't decode.
	parts, err := yamlfile.Parts(file.Path, text)
	if err = cmp.Or(yamlfile.CheckText(file.Path, file.Data), yamlfile.CheckConflicts(file.Path, text), err); err != nil {
		f := finding.From(err, ruleInvalid)
		return nil, []finding.Finding{f.At(file.Path, max(f.Line, 1))}
	}
	for _, part := range parts {
		found, err := parsePart(part.Text, otherFile.MatchString(filepath.Base(file.Path)))
		if err != nil {
			f := finding.From(err, ruleInvalid)
			problems = append(problems, f.At(file.Path, part.LinesBefore+cmp.Or(f.Line, yamlfile.RootNode(part.Text).Line(), 1)))
		}
		clusters = append(clusters, found...)
	}
	return clusters, problems
}

// parsePart reads one YAML document, which may be a list. It returns the sound entries even with an error.
func parsePart(text []byte, isOtherFile bool) (clusters []Cluster, err error) {
	parsed, err := manifest.Parse(text)
	if err != nil {
		return nil, yamlfile.SyntaxError("", err)
	}
	for i, document := range parsed.Documents {
		if key, merged := document.MergedObjects(); merged {
			return nil, finding.Errorf(ruleInvalid, "%s is set twice, so two entries are read as one", key.Path).At("", key.Line).
				Fix("Put a --- line between the entries, or a dash before each item of a list.")
		}
		cluster, isCluster, problem := readEntry(document)
		if !isCluster && problem == nil && !isOtherFile && !document.IsObject() {
			problem = finding.Errorf(ruleInvalid, "the document is not a Kubernetes object with a kind and a name, or a list of them under items").
				Fix("Export it again. If it is no entry, move it out of the inventory.")
		}
		if isCluster {
			clusters = append(clusters, cluster)
		} else if problem != nil && err == nil {
			err = finding.From(problem, ruleInvalid).At("", yamlfile.RootNode(text).At("items", strconv.Itoa(i)).Line())
		}
	}
	if len(clusters) == 0 && !bytes.Contains(text, []byte(LabelSecretType)) {
		return nil, err
	}
	for _, document := range parsed.Documents {
		for _, key := range document.DuplicateKeys {
			if !key.SameValue {
				return nil, finding.Errorf(ruleInvalid, "%s is set twice, to different values", key.Path).At("", key.Line).Fix("Remove one of the two.")
			}
		}
	}
	return clusters, err
}

// object has only the fields that are needed. It omits a Secret's config, which holds the credentials.
type object struct {
	Metadata   struct{ Labels, Annotations map[string]string }
	Data       struct{ Name, Server, Project []byte }
	StringData struct{ Name, Server, Project string }
	Spec       struct{ ManagedClusterClientConfigs []struct{ URL string } }
}

// outline is the part of any object that shows whether it is meant as a cluster.
type outline struct {
	Metadata               struct{ Labels map[string]string }
	Data, StringData, Spec map[string]json.RawMessage
}

func (o outline) hasData(key string) bool { return o.Data[key] != nil || o.StringData[key] != nil }

// intendedKind returns the kind of entry that an object is meant as, however it is spelt, or "" if it is something else.
func (o outline) intendedKind(d *manifest.Document) string {
	secretType, isLabelled := o.Metadata.Labels[LabelSecretType]
	for key, value := range o.Metadata.Labels {
		isLabelled = isLabelled || suggest.IsNear(key, LabelSecretType) && suggest.IsNear(value, "cluster")
	}
	switch {
	case suggest.IsNear(d.Kind, kindManaged), o.Spec["hubAcceptsClient"] != nil, o.Spec["managedClusterClientConfigs"] != nil, d.Kind == "" && d.APIVersion == managedVersion:
		return kindManaged
	case strings.HasPrefix(secretType, "repo"), o.hasData("url") && !o.hasData("server"):
		return ""
	case isLabelled, (d.Kind == "" || suggest.IsNear(d.Kind, kindSecret) || isEncrypted(d.Kind)) && o.hasData("server") && (o.hasData("name") || o.hasData("config")):
		return kindSecret
	}
	return ""
}

func isEncrypted(value string) bool { return strings.Contains(value, yamlfile.SOPSValue) }

// readEntry returns an error, and no cluster, for an object that is meant as an entry but is not a valid one.
func readEntry(d *manifest.Document) (cluster Cluster, isCluster bool, err error) {
	var shape outline
	_ = json.Unmarshal(d.JSON, &shape) // A field of the wrong type is left empty.
	kind := shape.intendedKind(d)
	if kind == "" {
		return cluster, false, nil
	}
	var o object
	typeErr := json.Unmarshal(d.JSON, &o)
	cluster, version := o.cluster(d), map[string]string{kindSecret: secretVersion, kindManaged: managedVersion}[kind]
	// SOPS may encrypt the credentials alone, which are never read.
	needed := slices.AppendSeq([]string{d.Kind, d.Name, cluster.Name, cluster.Server, cluster.Project, string(shape.Data["name"]), string(shape.Data["server"])}, maps.Values(cluster.Labels))
	switch {
	case slices.ContainsFunc(needed, isEncrypted):
		err = finding.Errorf(source.RuleEncrypted, "an entry of the inventory is encrypted with SOPS").Fix("Encrypt only its config, or leave the credentials out.")
	case d.Kind != kind || d.APIVersion != version:
		err = finding.Errorf(ruleInvalid, "the entry describes a cluster, but its apiVersion is %q and its kind %q", d.APIVersion, d.Kind).
			Fix("Write apiVersion: %s and kind: %s. If it is no entry, move it out of the inventory.", version, kind)
	case typeErr != nil:
		err = finding.Errorf(ruleInvalid, "%s has a label that is not a string, or a name that is not base64", d.Label()).Fix("Quote the value of every label and annotation.")
	case kind == kindSecret && cluster.Labels[LabelSecretType] != "cluster":
		err = finding.Errorf(ruleInvalid, "%s describes a cluster, but lacks the label %s: cluster", d.Label(), LabelSecretType).
			Fix("Correct the label. To take the cluster out of the inventory, delete the Secret.")
	case cluster.Name == "":
		err = finding.Errorf(ruleInvalid, "the entry has no name").Fix("Set metadata.name.")
	case kind == kindSecret:
		err = shape.checkKeys(d)
	}
	return cluster, err == nil, err
}

// checkKeys finds a misspelt key that would give the cluster another name, or no server.
func (o outline) checkKeys(d *manifest.Document) error {
	var top map[string]json.RawMessage
	_ = json.Unmarshal(d.JSON, &top) // Every Document is a map.
	keys := slices.Concat(slices.Sorted(maps.Keys(o.Data)), slices.Sorted(maps.Keys(o.StringData)))
	for _, key := range []string{"name", "server"} {
		given := suggest.Nearest(key, keys)
		if o.Data == nil && o.StringData == nil {
			given = cmp.Or(suggest.Nearest("stringData", slices.Sorted(maps.Keys(top))), suggest.Nearest("data", slices.Sorted(maps.Keys(top))))
		}
		if top[key] != nil {
			given = key
		}
		if given != "" && !o.hasData(key) {
			return finding.Errorf(ruleInvalid, "%s has no %s in its data or stringData", d.Label(), key).Fix("Check the spelling and the indentation of %q.", given)
		}
	}
	return nil
}

func (o object) cluster(document *manifest.Document) Cluster {
	// kubectl and kapp each keep a copy of the whole Secret in an annotation.
	maps.DeleteFunc(o.Metadata.Annotations, func(key, _ string) bool {
		return slices.Contains([]string{"kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"}, key)
	})
	cluster := Cluster{
		Name:        cmp.Or(o.StringData.Name, string(o.Data.Name), document.Name),
		Server:      cmp.Or(o.StringData.Server, string(o.Data.Server)),
		Project:     cmp.Or(o.StringData.Project, string(o.Data.Project)),
		Labels:      o.Metadata.Labels,
		Annotations: o.Metadata.Annotations,
		Object:      document.Name,
		Managed:     document.Kind == kindManaged,
	}
	if configs := o.Spec.ManagedClusterClientConfigs; len(configs) > 0 {
		cluster.Server = configs[0].URL
	}
	return cluster
}
