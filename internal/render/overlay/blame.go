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

// Blame moves a finding about an object to the overlay that wrote key, the name of the field at fault, or else to the one that
// added the object. Where that is in doubt, the remedy names the last overlay that may have. key may be empty.
func Blame(f finding.Finding, overlays []application.Overlay, object manifest.Object, key string) (_ finding.Finding, moved bool) {
	var own []application.Overlay
	for _, overlay := range overlays {
		if overlay.Line > 0 && names(overlay, object.Document) {
			own = append(own, overlay)
		}
	}
	if len(own) == 0 || f.File != object.File {
		return f, false
	}
	// In compact JSON, only a key ends in a bare quote and a colon.
	spelt, _ := json.Marshal(key) // It is a string.
	spelt = append(spelt, ':')
	at := slices.IndexFunc(own, func(o application.Overlay) bool { return o.File == object.File })
	for i, overlay := range slices.Backward(own) {
		times := bytes.Count(overlay.JSON, spelt)
		if key != "" && times == 0 {
			continue
		}
		if key != "" && times == bytes.Count(object.JSON, spelt) {
			at = i
		} else if at != i {
			f.Remedy = strings.TrimSpace(fmt.Sprintf("%s The object is patched at %s:%d.", f.Remedy, overlay.File, overlay.Line))
		}
		break
	}
	if at >= 0 {
		// Blocks are read at the run's own revision, whatever the cluster is pinned to.
		f.File, f.Line, f.Revision = own[at].File, own[at].Line, ""
	}
	return f, at >= 0
}

func names(overlay application.Overlay, object *manifest.Document) bool {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name, Namespace string }
	}
	// A field of another type is empty, as it is in a Document.
	_ = json.Unmarshal(overlay.JSON, &head)
	return head.APIVersion == object.APIVersion && head.Kind == object.Kind && head.Metadata.Name == object.Name &&
		(head.Metadata.Namespace == "" || head.Metadata.Namespace == object.Namespace)
}
