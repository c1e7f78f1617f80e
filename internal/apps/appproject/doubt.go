package appproject

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// placeholder matches, in JSON, what envsubst, a template engine, a plugin or sed fills in. No URL, name or glob has any of it.
var placeholder = regexp.MustCompile(`\$[{(\w]|[%#]\{|\{\{|(<|\\u003c)[\w:/#. -]+(>|\\u003e)|__[A-Z]\w*__|[%@][A-Z_]{3,}[%@]`)

// doubtAbout says why a project in a file that no Application renders may not be applied as it is written, or returns "".
func doubtAbout(p Project, alteredBy string) string {
	if alteredBy != "" {
		return doubt(p.Metadata.Name, alteredBy+" may change it")
	}
	if rules, _ := json.Marshal(p); placeholder.Match(rules) { // It came from JSON.
		return doubt(p.Metadata.Name, hasPlaceholder)
	}
	return ""
}

const hasPlaceholder = "it has a placeholder"

func doubt(name, cause string) string {
	return "No Application renders the AppProject " + name + ", and " + cause + "."
}

// isTemplate reports whether a project can't be read until its placeholders are filled in. One that asks for signatures is never passed over.
func isTemplate(o manifest.Object) bool {
	_, err := parse(o.Document)
	return err != nil && placeholder.Match(o.JSON) && !bytes.Contains(o.JSON, []byte(`"signatureKeys"`)) && !bytes.Contains(o.JSON, []byte(`"sourceIntegrity"`))
}
