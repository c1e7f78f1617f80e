package overlay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// LocateFinding moves a finding to the overlay that set key, the name of the faulty field, or else to the overlay that added the object.
// If it is unclear which overlay set the field, the remedy names the last one that might have. key may be empty.
func LocateFinding(f finding.Finding, overlays []application.Overlay, object manifest.Object, key string) (_ finding.Finding, moved bool) {
	var matching []application.Overlay
	for _, overlay := range overlays {
		if overlay.Line > 0 && matches(overlay, object.Document) {
			matching = append(matching, overlay)
		}
	}
	if len(matching) == 0 || f.File != object.File {
		return f, false
	}
	// In compact JSON, an unescaped quote followed by a colon can only end a key.
	quotedKey, _ := json.Marshal(key) // It is a string.
	quotedKey = append(quotedKey, ':')
	at := slices.IndexFunc(matching, func(o application.Overlay) bool { return o.File == object.File })
	for i, overlay := range slices.Backward(matching) {
		count := bytes.Count(overlay.JSON, quotedKey)
		if key != "" && count == 0 {
			continue
		}
		if key != "" && count == bytes.Count(object.JSON, quotedKey) {
			at = i
		} else if at != i {
			f.Remedy = strings.TrimSpace(fmt.Sprintf("%s The object is patched at %s:%d.", f.Remedy, overlay.File, overlay.Line))
		}
		break
	}
	if at >= 0 {
		// The configuration is read at the run's revision, even for a pinned cluster.
		f.File, f.Line, f.Revision = matching[at].File, matching[at].Line, ""
	}
	return f, at >= 0
}

func matches(overlay application.Overlay, object *manifest.Document) bool {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
	}
	// A field of the wrong type stays empty, as it does in a Document.
	_ = json.Unmarshal(overlay.JSON, &head)
	return head.APIVersion == object.APIVersion && head.Kind == object.Kind && head.Metadata.Name == object.Name &&
		(head.Metadata.Namespace == "" || head.Metadata.Namespace == object.Namespace)
}
