package sops

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

// spot is a field of a rendered object.
type spot struct {
	object manifest.Object
	field  volatile.Field
	// text is the field's value if it is a scalar. other is its value in the render that it was compared with, if there was one.
	text, other string
}

// leaves returns the scalars of an object.
func leaves(object manifest.Object) (found []spot) {
	var visit func(value any, path []volatile.Step)
	visit = func(value any, path []volatile.Step) {
		switch value := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				visit(value[key], append(path, volatile.Step{Key: key}))
			}
		case []any:
			for i, item := range value {
				entries, _ := item.(map[string]any)
				name, _ := entries["name"].(string)
				visit(item, append(path, volatile.Step{Key: name, Index: i, Length: len(value)}))
			}
		default:
			field := volatile.Field{Kind: object.Kind, Namespace: object.Namespace, Name: object.Name, Template: object.File, Path: slices.Clone(path)}
			found = append(found, spot{object: object, field: field, text: fmt.Sprint(value)})
		}
	}
	fields, _ := object.Fields() // Sluice wrote this YAML itself.
	visit(fields, nil)
	return found
}

// spotsOf returns a field in each object that it may belong to. An object that only others has is not published, and has none.
func spotsOf(objects, others []manifest.Object, f volatile.Field) (found []spot) {
	isIt := func(object manifest.Object) bool { return object.File == f.Template && f.In(object.Document) }
	for _, object := range objects {
		if !isIt(object) || slices.ContainsFunc(others, func(o manifest.Object) bool { return o.Digest == object.Digest }) && len(f.Path) > 0 {
			continue
		}
		s := spot{object: object, field: f, text: textAt(object, f.Path)}
		if i := slices.IndexFunc(others, isIt); i >= 0 {
			s.other = textAt(others[i], f.Path)
		}
		found = append(found, s)
	}
	return found
}

func textAt(object manifest.Object, path []volatile.Step) string {
	var value any
	value, _ = object.Fields() // Sluice wrote this YAML itself.
	for _, step := range path {
		if items, _ := value.([]any); step.Length > 0 && step.Index < len(items) {
			value = items[step.Index]
		} else {
			entries, _ := value.(map[string]any)
			value = entries[step.Key]
		}
	}
	text, _ := value.(string)
	return text
}

// isWithin reports whether the spot is one of the fields, or inside one.
func (s spot) isWithin(fields []volatile.Field) bool {
	return slices.ContainsFunc(fields, func(f volatile.Field) bool {
		return f.Template == s.object.File && f.In(s.object.Document) && len(f.Path) <= len(s.field.Path) &&
			slices.EqualFunc(f.Path, s.field.Path[:len(f.Path)], func(a, b volatile.Step) bool { return a.Index == b.Index && (a.Length > 0 || a.Key == b.Key) })
	})
}

// isEntry reports whether the spot is a value in a Secret.
func (s spot) isEntry() bool {
	path := s.field.Path
	return s.object.Kind == "Secret" && s.object.Group() == "" && len(path) == 2 && (path[0].Key == "data" || path[0].Key == "stringData")
}

// decoded returns the text of an entry.
func (s spot) decoded() string {
	if decoded, err := base64.StdEncoding.DecodeString(s.text); err == nil && s.field.Path[0].Key == "data" {
		return string(decoded)
	}
	return s.text
}

func (s spot) lastKey() string {
	for _, step := range slices.Backward(s.field.Path) {
		if step.Length == 0 {
			return step.Key
		}
	}
	return ""
}

// isChecksum reports whether the spot is a digest in an annotation, a label or an environment variable, and not one of the values.
func (s spot) isChecksum(values []*Value) bool {
	path := s.field.Path
	if len(path) < 3 || !secret.IsHexDigest(s.text) || s.other != "" && (!secret.IsHexDigest(s.other) || len(s.other) != len(s.text)) {
		return false
	}
	parent := path[len(path)-2].Key
	isInPlace := parent == "annotations" || parent == "labels" || path[len(path)-3].Key == "env" && s.lastKey() == "value"
	return isInPlace && !slices.ContainsFunc(values, func(v *Value) bool {
		text := strings.ToLower(v.Text)
		return strings.Contains(text, s.text) || len(text) >= minSubstring && strings.Contains(s.text, text) || s.text == hex.EncodeToString([]byte(v.Text))
	})
}

// minSubstring is the length below which a value occurs in other text by chance.
const minSubstring = 6

var checksumName = regexp.MustCompile(`(?i)checksum|hash|sha\d`)

// search finds a value by its text, where renders can't be compared. withChecksums adds every field that is named as a checksum.
func search(objects []manifest.Object, v *Value, withChecksums bool) (found []spot) {
	lower := strings.ToLower(strings.TrimSpace(v.Text))
	forms := redact.NewValues(v.Text, lower, strings.ToUpper(v.Text), hexDigest(v.Text)[:16])
	word := regexp.MustCompile(`(?i)(^|[^\pL\pN])` + regexp.QuoteMeta(strings.ToValidUTF8(lower[:min(len(lower), minSubstring)], "")) + `($|[^\pL\pN])`)
	has := func(text string) bool {
		switch {
		case lower == "":
			return false
		case len(lower) >= minSubstring:
			return strings.Contains(strings.ToLower(text), lower) || forms.In([]byte(text))
		}
		return word.MatchString(text) || forms.In([]byte(text)) || text == base64.StdEncoding.EncodeToString([]byte(v.Text))
	}
	for _, object := range objects {
		for _, s := range leaves(object) {
			if key := s.field.Path[0].Key; key == "apiVersion" || key == "kind" {
				continue
			}
			inKey := len(lower) >= minSubstring && s.lastKey() != v.lastKey() && has(s.lastKey())
			if inKey {
				// The map that has the key is exposed, even in a sealed Secret.
				found = append(found, spot{object: object, field: s.field})
				found[len(found)-1].field.Path = s.field.Path[:len(s.field.Path)-1]
			}
			if has(s.text) || s.isEntry() && has(s.decoded()) || withChecksums && s.isChecksum(nil) && checksumName.MatchString(s.field.PathString()) {
				found = append(found, s)
			}
		}
	}
	return found
}

func (v *Value) lastKey() string {
	if len(v.Key) == 0 {
		return ""
	}
	return v.Key[len(v.Key)-1]
}

// EntryValues returns a Value for each entry of a Secret whose text is among entries, for tracing them through a transformer.
// with returns the objects with some of them replaced.
func EntryValues(objects []manifest.Object, entries []string) (values []*Value, with func(Replacements) []manifest.Object) {
	spots := map[*Value]spot{}
	for _, object := range objects {
		if object.Kind != "Secret" {
			continue
		}
		for _, s := range leaves(object) {
			if s.isEntry() && slices.Contains(entries, s.decoded()) {
				v := &Value{File: object.File, Key: []string{object.Label(), s.lastKey()}, Text: s.decoded(), kind: kindString}
				values, spots[v] = append(values, v), s
			}
		}
	}
	return values, func(replacements Replacements) []manifest.Object {
		replaced := slices.Clone(objects)
		for v, text := range replacements {
			s, isOwn := spots[v]
			if !isOwn {
				continue
			}
			i, section := slices.Index(objects, s.object), s.field.Path[0].Key
			if section == "data" {
				text = base64.StdEncoding.EncodeToString([]byte(text))
			}
			fields, _ := replaced[i].Fields() // Sluice wrote this YAML itself, and a string in place of another keeps it valid.
			if data, isMap := fields[section].(map[string]any); isMap {
				data[s.lastKey()] = text
			}
			replaced[i].Document, _ = manifest.New(fields)
		}
		return replaced
	}
}
