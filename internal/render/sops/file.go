// Package sops reads files that SOPS has encrypted, has the sops program decrypt them, and finds where a render puts their values.
package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

// format is a value of sops's --input-type.
type format string

const (
	formatYAML   format = "yaml"
	formatJSON   format = "json"
	formatDotenv format = "dotenv"
	formatINI    format = "ini"
	formatBinary format = "binary"
)

// File is an encrypted file. It is shared, and must not be modified.
type File struct {
	// Name is the path to use in findings.
	Name string
	// Values are the encrypted values, in the order of the file. A binary or INI file is one value.
	Values []*Value

	format format
	data   []byte
	// metadata are the parts of data that hold SOPS's own keys.
	metadata []span
	// plain is what sops printed. It is nil until the file is decrypted.
	plain []byte
	// hasHiddenKeys is set by AsValues.
	hasHiddenKeys bool
}

// span is a range of bytes in a file.
type span struct{ start, end int }

// Parse returns nil unless SOPS encrypted data. It needs no key, since SOPS leaves a file's structure in clear.
func Parse(name string, data []byte) *File {
	if !bytes.Contains(data, []byte(yamlfile.SOPSValue)) {
		return nil
	}
	// sops doesn't accept a BOM or other line ends in every format, and git may add CRLF on checkout.
	data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(data), "\ufeff")))
	for _, parse := range []func(*File) bool{(*File).parseTree, (*File).parseDotenv, (*File).parseINI} {
		if f := (&File{Name: name, data: data}); parse(f) {
			return f
		}
	}
	return nil
}

// documents returns the top node of each document, or nil if text is not YAML.
func documents(text []byte) (tops []*yamlv3.Node) {
	for decoder := yamlv3.NewDecoder(bytes.NewReader(text)); ; {
		var document yamlv3.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return tops
		} else if err != nil {
			return nil
		}
		if len(document.Content) > 0 && document.Content[0].Kind == yamlv3.MappingNode {
			tops = append(tops, document.Content[0])
		}
	}
}

// child returns the node under a key or an index, or nil.
func child(parent *yamlv3.Node, step string) *yamlv3.Node {
	if parent == nil {
		return nil
	}
	if i, err := strconv.Atoi(step); parent.Kind == yamlv3.SequenceNode && err == nil && i < len(parent.Content) {
		return parent.Content[i]
	}
	for i := 0; parent.Kind == yamlv3.MappingNode && i < len(parent.Content); i += 2 {
		if parent.Content[i].Value == step {
			return parent.Content[i+1]
		}
	}
	return nil
}

func (f *File) parseTree() bool {
	tops := documents(f.data)
	if len(tops) == 0 || child(child(tops[0], "sops"), "mac") == nil {
		return false
	}
	if f.format = formatYAML; json.Valid(f.data) {
		f.format, f.metadata = formatJSON, jsonMetadata(f.data)
	} else if f.metadata = yamlMetadata(f.data); f.metadata == nil {
		return false
	}
	for document, top := range tops {
		for i := 0; i < len(top.Content); i += 2 {
			if key := top.Content[i].Value; key != "sops" && !f.addValues(top.Content[i+1], document, []string{key}) {
				return false
			}
		}
	}
	if f.format == formatJSON && path.Ext(f.Name) != ".json" && len(tops[0].Content) == 4 && len(f.Values) == 1 && slices.Equal(f.Values[0].Key, []string{"data"}) {
		f.format, f.Values[0].Key = formatBinary, nil
	}
	return true
}

var yamlBlock = regexp.MustCompile(`(?m)^["']?sops["']? *:.*\n?(?:(?:[ \t#].*)?\n|[ \t].*\z)*`)

func yamlMetadata(data []byte) (found []span) {
	for _, at := range yamlBlock.FindAllIndex(data, -1) {
		found = append(found, span{at[0], at[1]})
	}
	return found
}

// jsonMetadata takes valid JSON. Each span has the comma that must go with it.
func jsonMetadata(data []byte) (found []span) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, _ = decoder.Token()
	for isFirst := true; ; isFirst = false {
		start := int(decoder.InputOffset())
		key, _ := decoder.Token()
		name, isKey := key.(string)
		if !isKey || decoder.Decode(new(json.RawMessage)) != nil {
			return found
		}
		end := int(decoder.InputOffset())
		if isFirst && decoder.More() {
			end += bytes.IndexByte(data[end:], ',') + 1
		}
		if name == "sops" {
			found = append(found, span{start, end})
		}
	}
}

// addValues returns false if it can't find a value in the file's text.
func (f *File) addValues(node *yamlv3.Node, document int, key []string) bool {
	index := 0
	for i, inner := range node.Content {
		step := strconv.Itoa(index)
		if node.Kind == yamlv3.MappingNode {
			if step = node.Content[i-i%2].Value; i%2 == 0 {
				continue
			}
		} else if commentItem.MatchString("- " + inner.Value) {
			continue
		}
		if index++; !f.addValues(inner, document, append(slices.Clip(key), step)) {
			return false
		}
	}
	v := parseValue(node.Value)
	if v == nil {
		return true
	}
	from := 0
	if len(f.Values) > 0 {
		from = f.Values[len(f.Values)-1].at.end
	}
	offset := bytes.Index(f.data[from:], []byte(v.Ciphertext))
	if offset < 0 {
		return false
	}
	v.File, v.Line, v.Key, v.document, v.at = f.Name, node.Line, key, document, span{from + offset, from + offset + len(v.Ciphertext)}
	if node.Style&(yamlv3.SingleQuotedStyle|yamlv3.DoubleQuotedStyle) != 0 {
		v.at = span{v.at.start - 1, v.at.end + 1}
	}
	f.Values = append(f.Values, v)
	return true
}

func (f *File) parseDotenv() bool {
	f.format = formatDotenv
	end, number := 0, 0
	for line := range strings.Lines(string(f.data)) {
		start := end
		end, number = end+len(line), number+1
		key, text, isPair := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		switch v := parseValue(text); {
		case line[0] == '#' || line == "\n":
		case !isPair:
			return false
		case strings.HasPrefix(key, "sops_"):
			f.metadata = append(f.metadata, span{start, end})
		case v != nil:
			v.File, v.Line, v.Key, v.at = f.Name, number, []string{key}, span{start + len(key) + 1, start + len(key) + 1 + len(text)}
			f.Values = append(f.Values, v)
		}
	}
	return yamlfile.HasLineStarting(f.data, "sops_mac="+yamlfile.SOPSValue)
}

var iniSection = regexp.MustCompile(`(?m)^\[sops\]\n(?:[^\[\n].*\n|\n)*?mac *= *(ENC\[.*\])`)

func (f *File) parseINI() bool {
	match := iniSection.FindSubmatchIndex(f.data)
	if match == nil {
		return false
	}
	// The MAC changes whenever a value does.
	f.format, f.Values = formatINI, []*Value{{File: f.Name, Line: 1, Ciphertext: string(f.data[match[2]:match[3]]), kind: kindString}}
	f.Values[0].Text = f.Values[0].Stamp()
	end := match[0]
	for line := range bytes.Lines(f.data[end:]) {
		f.metadata, end = append(f.metadata, span{end, end + len(line)}), end+len(line)
	}
	return true
}
