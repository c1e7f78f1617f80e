package finding

import (
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// Masked returns f as it may be shown. Match waivers first, since they refer to the real text.
func (f Finding) Masked(secrets *redact.Set) Finding {
	about := f.Object
	if strings.HasPrefix(f.Rule, "secret-") {
		// These quote no value, so a value such as "git" could only match their own words.
		about = ""
	}
	// Users paste a removal block, so the names in it must stay as they are.
	advice, _, _ := strings.Cut(f.Remedy, "\n\nremoval {")
	f.Remedy = secrets.HideAbout(advice, about) + secrets.HideName(f.Remedy[len(advice):])
	for _, text := range []*string{&f.Message, &f.Excerpt, &f.Value} {
		*text = secrets.HideAbout(*text, about)
	}
	for _, name := range []*string{&f.Rule, &f.File, &f.RenderedBy, &f.Kustomization, &f.Revision, &f.Object} {
		*name = secrets.HideName(*name)
	}
	return f
}
