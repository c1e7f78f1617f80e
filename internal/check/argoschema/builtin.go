package argoschema

import (
	_ "embed"
	"encoding/json"
	"maps"

	"github.com/sluice-run/sluice/internal/model/argoversion"
)

// builtin.json has the field names and types in the CustomResourceDefinitions of Argo CD 3.2, which the Argo project publishes
// under the Apache License 2.0. See TestBuiltinMatchesArgoCD.
//
//go:embed builtin.json
var builtinTypes []byte

// newestMinor is the last release of Argo CD 3 whose fields are known.
const newestMinor = 6

// addition is a field that Argo CD 3.0 lacks. Its type is empty if builtin.json has it.
type addition struct {
	minor                 int
	typeName, field, what string
}

func additions() []addition {
	return []addition{
		{1, ".automated", "enabled", ""},
		{1, ".files", "exclude", ""},
		{1, ".gitea", "labels", ""},
		{1, ".syncWindows", "description", ""},

		{2, ".filters", "titleMatch", ""},
		{2, ".pullRequest", "continueOnRepoNotFoundError", ""},
		{2, ".retry", "refresh", ""},
		{2, ".strategy", "deletionOrder", ""},

		{3, ".clusterResourceBlacklist", "name", "string"},
		{3, ".clusterResourceWhitelist", "name", "string"},
		{3, ".drySource", "directory", ".directory"},
		{3, ".drySource", "helm", ".helm"},
		{3, ".drySource", "kustomize", ".kustomize"},
		{3, ".drySource", "plugin", ".plugin"},

		{5, ".AppProject.spec", "sourceIntegrity", ".sourceIntegrity"},
		{5, ".scmProvider.gitea", "excludeArchivedRepos", "boolean"},
		{5, ".scmProvider.github", "excludeArchivedRepos", "boolean"},
		{5, ".scmProvider.gitlab", "includeArchivedRepos", "boolean"},
		{5, ".source", "tagPrefix", "string"},
		{5, ".sources", "tagPrefix", "string"},
		{5, ".syncSource", "repoURL", "string"},
		{5, ".syncWindows", "syncOverrun", "boolean"},

		{6, ".directory", "disableExtensionFilter", "boolean"},
	}
}

// addedTypes are those that only additions refer to.
func addedTypes() types {
	return types{
		".sourceIntegrity":     {"git": ".sourceIntegrity.git!"},
		".sourceIntegrity.git": {"policies": "list of .policies!"},
		".policies":            {"gpg": ".gpg!", "repos": "list of .repos!"},
		".gpg":                 {"keys": "list of string!", "mode": "string!"},
		".repos":               {"url": "string!"},
	}
}

// Builtin returns the Schema of all the Kinds in a release of Argo CD.
func Builtin(version argoversion.Version) *Schema {
	s := &Schema{later: map[typeField]string{}, isIncomplete: version.AtLeast(3, newestMinor+1)}
	_ = json.Unmarshal(builtinTypes, &s.types) // Every test of this package reads it.
	maps.Copy(s.types, addedTypes())
	for _, a := range additions() {
		if !version.AtLeast(3, a.minor) {
			delete(s.types[a.typeName], a.field)
			s.later[typeField{a.typeName, a.field}] = argoversion.Version{Major: 3, Minor: a.minor}.String()
		} else if a.what != "" {
			s.types[a.typeName][a.field] = a.what
		}
	}
	return s
}
