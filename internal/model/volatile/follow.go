package volatile

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Follow returns f, a field of before, as one of after, which is the same object transformed.
// It reports false if the field's text is gone, as when a patch gave it a fixed value.
func (f Field) Follow(before, after *manifest.Document) (_ Field, remains bool) {
	value, _ := locate(contentOf(before), f.Path)
	f.Kind, f.Namespace, f.Name = after.Kind, after.Namespace, strings.Replace(after.Name, before.Name, f.Name, 1)
	if _, isText := value.(string); !isText {
		return f, true
	}
	// Both are encoded here, so that they are escaped alike. They were decoded from Documents.
	text, _ := json.Marshal(value)
	whole, _ := json.Marshal(contentOf(after))
	return f, bytes.Contains(whole, text[1:len(text)-1])
}
