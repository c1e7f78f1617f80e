package vaultplugin

import (
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

const (
	helmValues = "HELM_VALUES"
	helmArgs   = "HELM_ARGS"
)

// HelmSettings returns the settings that do what the documented `helm template` command does with a source's variables.
// guessesCRDs is true if nothing says whether the site's command has --include-crds. The error is a finding.
func (s Settings) HelmSettings(written *application.Plugin, release string, expand func(string) string) (h *application.Helm, guessesCRDs bool, err error) {
	env := map[string]string{}
	for name, value := range byName(written.Env) {
		upper := strings.ToUpper(name)
		if _, twice := env[upper]; twice && (upper == helmValues || upper == helmArgs) {
			return nil, false, finding.Errorf(RuleUnsupported, "the plugin has %s in both upper and lower case", upper).Fix("Remove the one that your sidecar doesn't read.")
		}
		env[upper] = expand(value)
	}
	h = &application.Helm{ReleaseName: release, Values: env[helmValues]}
	includeCRDs, err := applyArguments(h, env[helmArgs])
	if len(h.APIVersions) == 0 {
		// The sidecar doesn't pass on the cluster's API versions. An empty list would stand for those, and Helm always has v1.
		h.APIVersions = []string{"v1"}
	}
	switch _, hasValues := env[helmValues]; {
	case includeCRDs != nil:
		h.SkipCRDs = !*includeCRDs
	case s.includeCRDs != nil:
		h.SkipCRDs = !*s.includeCRDs
	default:
		// The manual's commands have --include-crds, except those that read HELM_VALUES or have names of their own.
		h.SkipCRDs, guessesCRDs = hasValues || strings.HasPrefix(written.Name, usualName+"-helm-with-"), true
	}
	return h, guessesCRDs, err
}

// badArguments never gets an argument's value, which may be secret.
func badArguments(format string, args ...any) finding.Finding {
	return finding.Errorf(RuleUnsupported, helmArgs+" "+format, args...).
		Fix("Move the setting to a values file, or add a plugin block with your sidecar's command, less the call of argocd-vault-plugin.")
}

// applyArguments returns nil if the arguments don't have --include-crds.
func applyArguments(h *application.Helm, arguments string) (includeCRDs *bool, _ error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	files, include := flags.StringSliceP("values", "f", nil, ""), flags.Bool("include-crds", false, "")
	sets := map[string]*[]string{}
	for _, name := range []string{"set", "set-string", "set-file", "set-json", "set-literal"} {
		sets[name] = flags.StringArray(name, nil, "")
	}
	flags.StringVarP(&h.Namespace, "namespace", "n", "", "")
	flags.StringVar(&h.KubeVersion, "kube-version", "", "")
	flags.StringSliceVarP(&h.APIVersions, "api-versions", "a", nil, "")
	flags.BoolVar(&h.SkipTests, "skip-tests", false, "")
	flags.BoolVar(&h.SkipSchemaValidation, "skip-schema-validation", false, "")
	// These change nothing in what `helm template` prints, once the dependencies are there.
	for _, name := range []string{"create-namespace", "debug", "dependency-update", "release-name", "skip-crds"} {
		flags.Bool(name, false, "")
	}
	// The shell splits an unquoted variable at white space, and leaves its quotes as they are.
	err := flags.Parse(strings.Fields(arguments))
	if unknown, is := errors.AsType[*pflag.NotExistError](err); is {
		dashes := "--"
		if unknown.GetSpecifiedShortnames() != "" {
			dashes = "-"
		}
		return nil, badArguments("has %s%s, which Sluice doesn't support", dashes, unknown.GetSpecifiedName())
	}
	switch {
	case err != nil:
		return nil, badArguments("has a flag whose value is missing or invalid")
	case flags.NArg() > 0:
		return nil, badArguments("has a word that belongs to no flag: the sidecar splits it at every space, even between quotes")
	case flags.Changed("include-crds"):
		includeCRDs = include
	}
	for _, file := range *files {
		if err := checkFile(file); err != nil {
			return nil, err
		}
		// Of a file that is listed twice, Argo CD would keep the first, and in Helm the last counts.
		h.ValueFiles = append(slices.DeleteFunc(h.ValueFiles, func(other string) bool { return path.Clean(other) == path.Clean(literal(file)) }), literal(file))
	}
	return includeCRDs, applySets(h, sets)
}

func checkFile(name string) error {
	if name == "-" || path.IsAbs(name) || !strings.Contains(name, "://") && strings.ContainsAny(name, "*?[") {
		return badArguments("names a file by %s, which is not a path from the chart's folder", name)
	}
	return nil
}

// literal keeps build variables from being substituted a second time.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func applySets(h *application.Helm, sets map[string]*[]string) error {
	for _, flag := range []string{"set", "set-string", "set-file"} {
		var earlier []string
		for _, pair := range splitPairs(*sets[flag]) {
			key, value, found := strings.Cut(pair, "=")
			switch {
			case !found:
				return badArguments("has a --%s that is not KEY=VALUE", flag)
			// Parameters are applied in order of name.
			case slices.ContainsFunc(earlier, func(other string) bool { return strings.HasPrefix(other, key+".") || strings.HasPrefix(other, key+"[") }):
				return badArguments("sets %s after a key inside it", key)
			case flag != "set-file":
				h.Parameters = append(h.Parameters, application.HelmParameter{Name: key, Value: literal(value), ForceString: flag == "set-string"})
			case checkFile(value) != nil:
				return checkFile(value)
			default:
				h.FileParameters = append(h.FileParameters, application.FileParameter{Name: key, Path: literal(value)})
			}
			earlier = append(earlier, key)
		}
	}
	for _, pair := range *sets["set-literal"] {
		key, value, found := strings.Cut(pair, "=")
		if !found || strings.ContainsAny(key, `\,`) || slices.ContainsFunc(h.FileParameters, func(p application.FileParameter) bool { return p.Name == key }) {
			return badArguments("has a --set-literal that is not KEY=VALUE, or whose key --set-file sets too")
		}
		value = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `{`, `\{`).Replace(value)
		h.Parameters = append(h.Parameters, application.HelmParameter{Name: key, Value: literal(value), ForceString: true})
	}
	return applyJSON(h, *sets["set-json"])
}

// applyJSON makes inline values of --set-json. Those are merged into the files' values, where Helm replaces maps and edits lists.
func applyJSON(h *application.Helm, arguments []string) (err error) {
	values := map[string]any{}
	for _, argument := range arguments {
		key, _, _ := strings.Cut(argument, "=")
		if h.Values != "" || len(h.ValueFiles) > 0 && (strings.Contains(argument, "={") || strings.Contains(key, "[")) {
			return badArguments("has a --set-json that would replace part of other values, which Sluice doesn't support")
		}
		if strvals.ParseJSON(argument, values) != nil {
			return badArguments("has a --set-json that is not KEY=JSON")
		}
	}
	if len(values) > 0 {
		h.ValuesObject, err = json.Marshal(values)
	}
	return err
}

// splitPairs splits arguments of --set at each comma that is neither escaped nor in a list.
func splitPairs(arguments []string) (pairs []string) {
	for _, text := range arguments {
		start, inList := 0, false
		for i := 0; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case '{':
				inList = inList || i == start+strings.IndexByte(text[start:], '=')+1
			case '}':
				inList = false
			case ',':
				if !inList {
					pairs, start = append(pairs, text[start:i]), i+1
				}
			}
		}
		if start < len(text) {
			pairs = append(pairs, text[start:])
		}
	}
	return pairs
}
