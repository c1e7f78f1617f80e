package fleet

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const (
	ruleFleetFile = "fleet-file"
	statePresent  = "present"
	maxFleetFile  = 1 << 20
)

// File is the parsed fleet file of one cluster.
type File struct {
	Name, Path string
	// ID identifies the file's content.
	ID    string
	IsHub bool
	// Hub is the name of the hub that provisions the cluster, using the settings in Install.
	Hub     string
	Install json.RawMessage

	revision, channel, version, state string
	valueFiles                        []string

	// RootNode is used to find the line of a key.
	RootNode yamlfile.Node
	// mistakes holds the errors in the file. If there are any, the cluster must not be rendered.
	mistakes []finding.Finding
}

var versionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?$`)

// parse parses the file, and records every error that can be found without reading another file.
func (f *File) parse(text []byte) {
	if len(text) > maxFleetFile {
		f.addMistake(finding.Errorf(ruleFleetFile, "the file is over the limit of 1 MiB").Fix("Move values into a layer."))
		return
	}
	fields, err := yamlfile.Map(f.Path, text)
	if err != nil {
		f.mistakes = append(f.mistakes, finding.From(err, yamlfile.RuleSyntax))
		return
	}
	f.RootNode = yamlfile.RootNode(text)
	f.mistakes = append(f.mistakes, yamlfile.CheckDropped(ruleFleetFile, f.Path, text)...)
	f.checkKeys(fields)
	for key, into := range map[string]*string{"revision": &f.revision, "channel": &f.channel, "version": &f.version, "hub": &f.Hub, "state": &f.state} {
		if value, written := fields[key]; written {
			*into = f.requireString(value, key, key)
		}
	}
	if f.version != "" && !versionPattern.MatchString(f.version) {
		f.addMistake(finding.Errorf(ruleFleetFile, "version %q is not of the form x.y.z", f.version).Fix("Write a full version, such as 4.20.1 or 4.21.0-rc.1."), "version")
	}
	f.parseValueFiles(fields["valueFiles"])
	f.parseLifecycle(fields)
}

func (f *File) checkKeys(fields map[string]any) {
	known := []string{"revision", "valueFiles", "channel", "version", "hub", "state", "install"}
	_, hasRevision := fields["revision"]
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(known, key) {
			f.addMistake(finding.Errorf(ruleFleetFile, "%q is not a key of a fleet file.%s", key, suggest.Hint(key, known)).
				Fix("The keys are %s. Values belong in a layer.", strings.Join(known, ", ")), key)
			// If revision is misspelt, don't also report it as missing.
			hasRevision = hasRevision || suggest.Nearest(key, known) == "revision"
		}
	}
	if !hasRevision {
		f.addMistake(finding.Errorf(ruleFleetFile, "revision is missing").Fix("Name the branch, tag or commit to render from, as in revision: main."))
	}
}

// requireString returns value if it is a string that is not blank. Otherwise it records an error and returns "".
func (f *File) requireString(value any, name string, at ...string) string {
	text, isText := value.(string)
	switch written := f.RootNode.At(at...).Text(); {
	case value == nil || isText && strings.TrimSpace(text) == "":
		f.addMistake(finding.Errorf(ruleFleetFile, "%s is empty", name).Fix("Give it a value."), at...)
		return ""
	case !isText && written != "":
		f.addMistake(finding.Errorf(ruleFleetFile, "%s is %s, which YAML reads as %s", name, written, yamlfile.Describe(value)).
			Fix("Quote it: %q.", written), at...)
	case !isText:
		f.addMistake(finding.Errorf(ruleFleetFile, "%s must be a string, not %s", name, yamlfile.Describe(value)).Fix("Write a single string."), at...)
	}
	return text
}

func (f *File) parseValueFiles(value any) {
	entries, isList := value.([]any)
	if value != nil && !isList {
		f.addMistake(finding.Errorf(ruleFleetFile, "valueFiles must be a list, not %s", yamlfile.Describe(value)).
			Fix("Put each file on its own line, after a dash and a space."), "valueFiles")
	}
	listed := map[string]bool{}
	for i, value := range entries {
		at := []string{"valueFiles", strconv.Itoa(i)}
		entry := f.requireString(value, "an entry of valueFiles", at...)
		switch cleaned := path.Clean(entry); {
		case entry == "":
		case !fs.ValidPath(cleaned):
			f.addMistake(finding.Errorf(ruleFleetFile, "%q is outside the values folder", entry).Fix("Write a path relative to the values folder."), at...)
		case listed[cleaned]:
			f.addMistake(finding.Errorf(ruleFleetFile, "%q is listed twice", entry).Fix("Remove the earlier entry. The later one takes precedence."), at...)
		default:
			listed[cleaned] = true
		}
		f.valueFiles = append(f.valueFiles, entry)
	}
}

func (f *File) parseLifecycle(fields map[string]any) {
	_, hasHub := fields["hub"]
	for _, key := range []string{"hub", "state", "install"} {
		if _, written := fields[key]; written && f.IsHub {
			f.addMistake(finding.Errorf(ruleFleetFile, "a hub's file can't have %s", key).Fix("Remove it. Only a cluster that a hub builds can have it."), key)
		} else if written && !hasHub {
			f.addMistake(finding.Errorf(ruleFleetFile, "%s has no effect without hub", key).Fix("Name the hub that builds this cluster, or remove %s.", key), key)
		}
	}
	if f.IsHub || !hasHub {
		return
	}
	if f.Hub == f.Name {
		f.addMistake(finding.Errorf(ruleFleetFile, "a cluster can't be its own hub").Fix("Name another hub, or move this file to the hubs folder."), "hub")
	}
	if len(validation.IsDNS1123Label(f.Name)) > 0 {
		f.addMistake(finding.Errorf(ruleFleetFile, "the name of a cluster that a hub builds must be a DNS label").
			Fix("Rename the file: at most 63 lower-case letters, digits and dashes."), "hub")
	}
	if f.state != "" && f.state != statePresent && f.state != "absent" {
		f.addMistake(finding.Errorf(ruleFleetFile, "state is %q", f.state).Fix("Write present or absent."), "state")
	}
	switch install := fields["install"].(type) {
	case nil:
	case map[string]any:
		if _, has := install["version"]; has {
			f.addMistake(finding.Errorf(ruleFleetFile, "install can't have version").Fix("Move version to the top of the file."), "install", "version")
		}
		f.Install = must(json.Marshal(install))
	default:
		f.addMistake(finding.Errorf(ruleFleetFile, "install must be a map, not %s", yamlfile.Describe(install)).Fix("Indent its keys under it."), "install")
	}
}

func (f *File) addMistake(found finding.Finding, key ...string) {
	f.mistakes = append(f.mistakes, f.at(found, key...))
}

// at returns a finding with the position of one of the file's keys.
func (f *File) at(found finding.Finding, key ...string) finding.Finding {
	return found.At(f.Path, f.RootNode.At(key...).Line())
}
