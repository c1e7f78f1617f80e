package secret

import (
	"encoding/base64"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-run/sluice/internal/base/redact"
)

// This file says what looks like a secret in an input: a file that may not parse, or a chart's values. It goes by names, and so finds more
// than the guard may. Use it to decide what not to show, and never to hold an Application.

// IsKey reports whether key in parent is named like a secret, is a Secret's data, or is the value of a secret environment variable.
func IsKey(parent map[string]any, key string) bool {
	name, _ := parent["name"].(string)
	_, isMap := parent[key].(map[string]any)
	return !isMap && redact.IsSecretKey(key) || key == "stringData" || key == "data" && parent["kind"] == "Secret" || key == "value" && redact.IsSecretKey(name)
}

var (
	secretMap = regexp.MustCompile(`(?i)secrets$|secret[_-]?(env|data|vars|values)\w*$`)
	// A map of that name may also say where its secrets come from, and where they go.
	secretSetting = regexp.MustCompile(`(?i)(^key|path|dir|file|ref|store|provider|backend|interval|policy|class|prefix|enabled?|create|description)$`)
)

// isListedSecret reports whether key is an entry of a map that a chart turns into a Secret, as in "secrets: {SMTP: value}".
func isListedSecret(mapKey, key string) bool {
	isReference := strings.HasPrefix(mapKey, "existing") || strings.HasPrefix(mapKey, "external") || strings.HasSuffix(mapKey, "ullSecrets")
	return key != "" && secretMap.MatchString(mapKey) && !isReference && !redact.IsPublicKey(key) && !secretSetting.MatchString(key)
}

// isEntry is IsKey for a parent that is itself under parentKey, which may say more than key does.
func isEntry(parentKey string, parent map[string]any, key string) bool {
	_, isMap := parent[key].(map[string]any)
	_, isList := parent[key].([]any)
	return IsKey(parent, key) || parentKey == "secret" && key == "data" || !isMap && !isList && isListedSecret(parentKey, key)
}

// InValues returns what looks secret in decoded YAML or JSON, including the files that its strings embed.
func InValues(value any) (found []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if IsKey(value, key) {
				found = append(found, Scalars(value[key])...)
			} else {
				found = append(found, InValues(value[key])...)
			}
		}
	case []any:
		for _, item := range value {
			found = append(found, InValues(item)...)
		}
	case string:
		return InFile("", []byte(value))
	}
	return found
}

// Scalars returns the strings and numbers in a decoded value as text, less those that only stand in for a value.
func Scalars(value any) (found []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, Scalars(value[key])...)
		}
	case []any:
		for _, item := range value {
			found = append(found, Scalars(item)...)
		}
	case string:
		if !standIn.MatchString(value) {
			return []string{value}
		}
	case int64:
		return []string{strconv.FormatInt(value, 10)}
	case float64:
		// A template prints a large number with an exponent.
		return slices.Compact([]string{strconv.FormatFloat(value, 'f', -1, 64), strconv.FormatFloat(value, 'g', -1, 64)})
	}
	return found
}

// standIn matches what may be under a secret's name and is no secret: nothing, a switch, a template, a path, a placeholder or ciphertext.
var standIn = regexp.MustCompile(`(?s)^\s*(|~|(?i:null|true|false)|\{\}|\[\]|\{\{.*\}\}|\$\{.*\}|\$\(.*\)|\$[A-Z_]+|\{%.*%\}|/[\w./-]+\.[a-z]+|<[^<>]+>|ENC\[.*\]|ref\+\w+://\S+)\s*$`)

// InFile returns what looks secret in a file's text, which need not parse: the data of Secrets, values under names like "password",
// a secretGenerator's literals, passwords in URLs, and private keys and tokens. The name may be empty.
func InFile(name string, text []byte) (found []string) {
	content := AsText(text)
	for _, span := range SpansInFile(name, content) {
		found = append(found, readings(content[span.Start:span.End])...)
	}
	return found
}

// AsText returns a file's content without its byte order mark, and converts it from UTF-16 if the mark says so.
func AsText(content []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // It replaces what it can't decode.
	return string(text)
}

// InEnvFile returns every value in a secretGenerator's env file. A line with no = may be a value that lost its name.
func InEnvFile(text []byte) (found []string) {
	for line := range strings.Lines(AsText(text)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		// The padding of base64 is no separator.
		if _, value, isPair := strings.Cut(line, "="); isPair && value != "=" {
			line = value
		}
		found = append(found, Scalars(line)...)
	}
	return found
}

// IsEnvFile reports whether a file is named as those that hold environment variables are.
func IsEnvFile(name string) bool {
	return path.Ext(name) == ".env" || strings.HasPrefix(path.Base(name), ".env.")
}

// readings returns a value as it is written, and as a parser or a Secret would decode it.
func readings(written string) []string {
	all := []string{written, strings.ReplaceAll(written, "''", "'")}
	if unescaped, err := strconv.Unquote(`"` + written + `"`); err == nil {
		all = append(all, unescaped)
	}
	if decoded, err := base64.StdEncoding.DecodeString(written); err == nil && utf8.Valid(decoded) && strconv.CanBackquote(strings.TrimSpace(string(decoded))) {
		all = append(all, string(decoded))
	}
	slices.Sort(all)
	return slices.Compact(all)
}
