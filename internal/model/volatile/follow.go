package volatile

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/sluice-run/sluice/internal/model/manifest"
)

// Follow maps f, a field of before, to after, which is the same object after a transformation such as a Kustomize build.
// remains is false if the random text is gone, for example because a patch set a fixed value.
func (f Field) Follow(before, after *manifest.Document) (_ Field, remains bool) {
	value, _ := locate(decode(before), f.Path)
	f.Kind, f.Namespace, f.Name = after.Kind, after.Namespace, strings.Replace(after.Name, before.Name, f.Name, 1)
	if _, isText := value.(string); !isText {
		return f, true
	}
	// Encode both values the same way, so that their escapes match. Encoding can't fail, because they came from Documents.
	text, _ := json.Marshal(value)
	whole, _ := json.Marshal(decode(after))
	return f, bytes.Contains(whole, text[1:len(text)-1])
}
