package explain

import (
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/report/hide"
)

// SecretMasker masks values that are secrets or look like secrets.
type SecretMasker struct {
	// Secrets is the command's set. If ShowSecrets is true, for --show-secrets, only its declared values are masked.
	Secrets     *redact.Set
	ShowSecrets bool
	// InSecrets are the values of the Application's own Secrets. A Helm value that ends up in one is masked however ordinary it looks.
	InSecrets []string
}

// isInSecret reports whether a Secret contains text. Long text also matches part of an entry, like a password in a connection string.
func (m SecretMasker) isInSecret(text string) bool {
	const minSubstringLength = 8
	return slices.ContainsFunc(m.InSecrets, func(entry string) bool {
		return entry == text || len(text) >= minSubstringLength && strings.Contains(entry, text)
	})
}

// name masks a key.
func (m SecretMasker) name(key string) string {
	if m.ShowSecrets {
		return m.Secrets.HideDeclared(key)
	}
	// Without the space after its colon, a value becomes part of its key.
	if before, _, isJoined := strings.Cut(key, ":"); isJoined && redact.IsSecretKey(before) {
		return before + ":" + redact.Mask
	}
	return m.Secrets.HideName(key)
}

// Names masks the names of an Application's sources, files and overlays, in place.
func (m SecretMasker) Names(a *Application) {
	names := []*string{&a.File, &a.Tree, &a.Revision}
	for i := range a.Overlays {
		names = append(names, &a.Overlays[i].Object)
	}
	for i := range a.Sources {
		s := &a.Sources[i]
		names = append(names, &s.Name)
		for j := range s.Files {
			names = append(names, &s.Files[j])
		}
		for j := range s.Layers {
			names = append(names, &s.Layers[j].File)
		}
	}
	for _, name := range names {
		*name = m.Secrets.HideName(*name)
	}
}

// mask returns a masked copy of value, which is the final or an overridden value at path in values.
func (m SecretMasker) mask(values any, path []string, value any) any {
	final, _ := keypath.Descend(values, path)
	text, _ := final.(string)
	// A value that a secret overrode is probably secret too.
	isSecret := m.isInSecret(text)
	for depth, key := range path {
		parent, _ := keypath.Descend(values, path[:depth])
		fields, _ := parent.(map[string]any)
		isSecret = isSecret || secret.IsKey(fields, key)
	}
	return m.maskedCopy(value, isSecret)
}

func (m SecretMasker) maskedCopy(value any, isSecret bool) any {
	switch value := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for key, entry := range value {
			copied[m.name(key)] = m.maskedCopy(entry, isSecret || secret.IsKey(value, key))
		}
		return copied
	case []any:
		copied := []any{}
		for _, item := range value {
			copied = append(copied, m.maskedCopy(item, isSecret))
		}
		return copied
	case string:
		if m.ShowSecrets {
			return m.Secrets.HideDeclared(value)
		}
		if value != "" && (isSecret || m.isInSecret(value) || secret.HasInlineValue(value)) {
			return hide.Hidden
		}
		return m.Secrets.Hide(value)
	case float64, int64:
		if text := string(encode(value)); !m.ShowSecrets && (isSecret || m.Secrets.Hide(text) != text) || m.Secrets.HideDeclared(text) != text {
			return hide.Hidden
		}
	}
	return value
}
