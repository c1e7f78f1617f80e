package sops

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// keyServers decides which of the servers that a file names sops may ask for its key. Whoever can edit a file chooses them,
// and sops would send a Vault token to any.
type keyServers struct {
	offline bool
	// vaults is a value for SOPS_HC_VAULT_ALLOWLIST.
	vaults string
}

// refusal says why the metadata's entry may not be used, or returns "". name is its path of keys, joined with anything.
func (s keyServers) refusal(name, value string) string {
	name = strings.ToLower(name)
	switch {
	case serverKind(name) == "":
	case s.offline:
		return "--offline rules out its key servers"
	case strings.HasSuffix(name, "vault_address") && !s.allowsVault(value):
		return "its Vault server is not VAULT_ADDR, or in SOPS_HC_VAULT_ALLOWLIST"
	case strings.HasSuffix(name, "vault_url") && !isAzure(value):
		return "its Key Vault is not at an address of Azure"
	}
	return ""
}

// serverKind returns the type of key that an entry of the metadata belongs to, if using it takes a server.
func serverKind(name string) string {
	for _, kind := range []string{"hc_vault", "azure_kv", "kms"} {
		if strings.Contains(strings.ToLower(name), kind) {
			return kind
		}
	}
	return ""
}

func (s keyServers) allowsVault(address string) bool {
	return s.vaults == "all" || slices.ContainsFunc(strings.Split(s.vaults, ","), func(allowed string) bool {
		allowed = strings.TrimSuffix(strings.TrimSpace(allowed), "/")
		return strings.Contains(allowed, "://") && strings.HasPrefix(address+"/", allowed+"/")
	})
}

func isAzure(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Scheme == "https" && slices.ContainsFunc([]string{".azure.net", ".azure.cn", ".usgovcloudapi.net"}, func(domain string) bool {
		return strings.HasSuffix(parsed.Hostname(), domain)
	})
}

// input returns the file for sops to decrypt, without the types of key that name a refused server. The MAC doesn't cover them.
// reason is empty if all keys are left.
func (s keyServers) input(f *File) (data []byte, reason string) {
	var refused []string
	check := func(name, value string) {
		if why := s.refusal(name, value); why != "" {
			refused, reason = append(refused, serverKind(name)), why
		}
	}
	var edits []edit
	if f.format == formatDotenv || f.format == formatINI {
		names := make([]string, len(f.metadata))
		for i, at := range f.metadata {
			name, value, _ := strings.Cut(string(f.data[at.start:at.end]), "=")
			names[i] = strings.TrimSpace(name)
			check(names[i], strings.TrimSpace(value))
		}
		for i, at := range f.metadata {
			if slices.Contains(refused, serverKind(names[i])) {
				edits = append(edits, edit{span: at})
			}
		}
		return apply(f.data, edits), reason
	}
	var metadata any
	if err := child(documents(f.data)[0], "sops").Decode(&metadata); err != nil {
		return nil, "its metadata can't be read"
	}
	if eachEntry(metadata, "", check); reason == "" {
		return f.data, ""
	}
	encoded, _ := json.Marshal(without(metadata, refused)) // If it fails, sops finds no metadata.
	for _, at := range f.metadata {
		text := fmt.Sprintf(`"sops": %s`, encoded)
		switch old := strings.TrimSpace(string(f.data[at.start:at.end])); {
		case f.format == formatYAML:
			text += "\n"
		case strings.HasPrefix(old, ","):
			text = "," + text
		case strings.HasSuffix(old, ","):
			text += ","
		}
		edits = append(edits, edit{at, text})
	}
	return apply(f.data, edits), reason
}

func eachEntry(value any, name string, visit func(name, value string)) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			eachEntry(inner, name+"."+key, visit)
		}
	case map[any]any:
		for key, inner := range value {
			eachEntry(inner, fmt.Sprint(name, ".", key), visit)
		}
	case []any:
		for _, inner := range value {
			eachEntry(inner, name, visit)
		}
	case nil:
	default:
		visit(name, fmt.Sprint(value))
	}
}

// without removes the given types of key from the metadata and its key groups.
func without(value any, kinds []string) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if without(inner, kinds); slices.Contains(kinds, serverKind(key)) {
				delete(value, key)
			}
		}
	case []any:
		for _, inner := range value {
			without(inner, kinds)
		}
	}
	return value
}
