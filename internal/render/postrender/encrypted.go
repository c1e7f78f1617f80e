package postrender

import (
	"bytes"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
	"github.com/sluice-run/sluice/internal/render/seal"
	"github.com/sluice-run/sluice/internal/render/sops"
)

// encrypted finds the objects in which a value has SOPS's ciphertext, whichever way it got there. A whole encrypted file inside a
// string is data for a Pod to decrypt, and passes.
func (s Stage) encrypted(objects []manifest.Object) (findings []finding.Finding) {
	for _, object := range objects {
		if s.Scans.of(object.Document).hasSOPSValue && !yamlfile.DecryptedOnCluster(object.APIVersion, object.Kind) && !embedsSOPSObject(object.Document) {
			findings = append(findings, object.Locate(finding.Errorf(source.RuleEncrypted, "the object has a value that is still encrypted with SOPS")).About(object.Label()).
				Fix("Keep the value in the file that sops wrote, with its sops key, and list that as a values file or in a KSOPS generator. If something on the cluster decrypts this object, add a waiver."))
		}
	}
	return findings
}

// strayValue matches ciphertext in a string. The ciphertext of a whole file is in a string that also has a MAC, or is JSON.
var (
	strayValue = regexp.MustCompile(`ENC\[AES256_GCM,data:[\w+/=]+[,\]]`)
	wholeFile  = regexp.MustCompile(`^\s*\{|mac["']? *[:=] *["']?ENC\[`)
)

func hasSOPSValue(d *manifest.Document) bool {
	isSecret := d.Kind == "Secret"
	if !isSecret && !bytes.Contains(d.JSON, []byte(yamlfile.SOPSValue)) {
		return false
	}
	var has func(any) bool
	has = func(value any) bool {
		switch value := value.(type) {
		case map[string]any:
			return slices.ContainsFunc(slices.Collect(maps.Values(value)), has)
		case []any:
			return slices.ContainsFunc(value, has)
		case string:
			if decoded, err := base64.StdEncoding.DecodeString(value); isSecret && err == nil {
				value = string(decoded)
			}
			// A schema may describe the format.
			return strings.HasPrefix(value, yamlfile.SOPSValue+"data:") ||
				d.Kind != "CustomResourceDefinition" && strayValue.MatchString(value) && !wholeFile.MatchString(value)
		}
		return false
	}
	fields, _ := d.Fields() // Sluice wrote this YAML itself.
	return has(fields)
}

// embedsSOPSObject reports whether an object carries a SopsSecret, as a policy that distributes one does, or an Application in its values.
func embedsSOPSObject(d *manifest.Document) bool {
	return bytes.Contains(d.JSON, []byte(`SopsSecret"`)) && bytes.Contains(d.JSON, []byte(`"sops":{`))
}

// Trace finds where an Application's objects have decrypted values, and which of those would reach the branch in clear.
func (s Stage) Trace(app *application.Application, values []*sops.Value, rendered sops.Rendered, render func(sops.Replacements) (sops.Rendered, bool)) sops.Flow {
	isSealed := s.Sealing.Covers(app)
	// A waiver must name what it lets out, or it would also cover the next secret that is added to the file.
	specific := slices.DeleteFunc(slices.Clone(s.Waivers), func(w *waiver.Waiver) bool { return !namesKey(w) })
	return sops.Trace{
		Values: values, Rendered: rendered, Render: render,
		IsOmitted: func(o manifest.Object) bool {
			return secret.HasData(o.Document) && s.Waivers.Omits(app.ID(), secretFinding(o))
		},
		IsSealed: func(o manifest.Object) bool { return isSealed && seal.CanSeal(o.Document) },
		IsReplaced: func(sum string) bool {
			return isSealed && len(seal.ReplacedChecksums(rendered.Objects, []string{sum})) > 0
		},
		IsWaived: func(f finding.Finding) bool { return specific.Covering(app.ID(), f) != nil },
	}.Run()
}

// namesKey is false if a waiver's message matches the finding about any key.
func namesKey(w *waiver.Waiver) bool {
	return len(w.Message) > 0 && !slices.ContainsFunc(w.Message, func(pattern *regexp.Regexp) bool {
		return pattern.MatchString(sops.ExposedMessage("\x00", "in \x00"))
	})
}
