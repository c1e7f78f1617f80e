package sops

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/manifest"
	"github.com/sluice-run/sluice/internal/model/volatile"
)

// enc has the form and the length of the ciphertext of text.
func enc(text, kind string) string {
	return fmt.Sprintf("ENC[AES256_GCM,data:%s,iv:%s,tag:dGFn,type:%s]", base64.StdEncoding.EncodeToString(make([]byte, len(text))), hexDigest(text)[:8], kind)
}

func TestVisible(t *testing.T) {
	text, mac := enc("text", "str"), enc("mac", "str")
	metadata := "sops:\n    age:\n        - recipient: a\n\n    mac: " + mac + "\n"
	for _, c := range []struct{ name, stored, want string }{
		{"types", "a: " + text + "\nb: " + enc("True", "bool") + "\nc: '" + enc("False", "bool") + "'\nd: plain\n" + metadata, "a: \"<encrypted>\"\nb: true\nc: false\nd: plain\n"},
		{"comments", "#" + enc("c", "comment") + "\na:\n    - " + enc("c", "comment") + "\n    - " + text + "\n" + metadata, "#\na:\n    \n    - \"<encrypted>\"\n"},
		{"CRLF and BOM", "\ufeff" + strings.ReplaceAll("a: "+text+"\n"+metadata, "\n", "\r\n"), "a: \"<encrypted>\"\n"},
		{"CR", strings.ReplaceAll("a: "+text+"\n"+metadata, "\n", "\r"), "a: \"<encrypted>\"\n"},
		{"metadata first", metadata + "z: " + text, "\n\n\n\n\nz: \"<encrypted>\""},
		{"JSON", "{\n\t\"a\": \"" + text + "\",\n\t\"b\": 1,\n\t\"sops\": {\"mac\": \"" + mac + "\"}\n}", "{\n\t\"a\": \"<encrypted>\",\n\t\"b\": 1\n}"},
		{"JSON with metadata first", `{"sops": {"mac": "` + mac + `"}, "a": "` + text + `"}`, `{ "a": "<encrypted>"}`},
		{"a chart's own sops key", "sops: {enabled: true}\n# " + text, "sops: {enabled: true}\n# " + text},
		{"a merge conflict", "<<<<<<< ours\na: " + text + "\n" + metadata, "<<<<<<< ours\na: " + text + "\n" + metadata},
	} {
		if got := string(Visible("f.yaml", []byte(c.stored))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestReplacingOneValue(t *testing.T) {
	a, b, mac := enc("one", "str"), enc("2", "int"), enc("mac", "str")
	for _, c := range []struct{ name, stored, plain, want string }{
		{"f.yaml", "l:\n- " + enc("c", "comment") + "\n- " + a + "\nn: " + b + "\nsops: {mac: '" + mac + "'}\n", "l:\n# c\n- one\nn: 2\n", "l:\n\n- \"new\"\nn: 2\n"},
		{"f.env", "A=" + a + "\nB=" + enc("x\ny", "str") + "\nsops_mac=" + mac + "\n", "A=one\nB=x\\ny\n", "A=new\nB=x\\ny\n"},
		{"f.txt", `{"data": "` + a + `", "sops": {"mac": "` + mac + `"}}`, "one", "new"},
		{"f.ini", "[db]\na = " + a + "\n\n[sops]\nmac = " + mac + "\n", "[db]\na = one\n", "new"},
	} {
		f := Parse(c.name, []byte(c.stored)).withPlain([]byte(c.plain))
		if got := string(f.Text(nil)); got != c.plain || !strings.Contains(f.Values[0].Text, "one") {
			t.Errorf("%s: got %q with the value %q", c.name, got, f.Values[0].Text)
		}
		if got := string(f.Text(Replacements{f.Values[0]: "new"})); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestPlaceholderIsANameAndBase64(t *testing.T) {
	for i := range 200 {
		text := parseValue(enc(fmt.Sprint(i), "str")).Text
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil || !regexp.MustCompile(`^[a-z0-9]+ [\w+]+$`).MatchString(text+" "+string(decoded)) || !HasPlaceholder(text) {
			t.Fatalf("%s decodes to %q: %v", text, decoded, err)
		}
	}
}

func TestParseEntry(t *testing.T) {
	for entry, want := range map[string]string{
		"values.yaml":                         "<nil>",
		"secrets":                             "<nil>",
		"https://example.com/a.yaml":          "<nil>",
		"secrets://a.yaml":                    "&{a.yaml false false}",
		"secrets://?sops!../a.yaml":           "&{../a.yaml true false}",
		"secrets://!a!b.yaml":                 "&{a!b.yaml false false}",
		"secrets+age-import://?/key?a.yaml":   "&{a.yaml true false}",
		"secrets+gpg-import:///k?https://a?b": "&{https://a?b false false}",
		"secrets+literal://text":              "&{text false true}",
		"secrets+age-import://a.yaml":         "KEY?FILE",
		"secrets://vals!a.yaml":               "other than sops",
		"secrets+literal://ref+vault://a#/b":  "only files",
		"secrets://":                          "no file",
	} {
		if got := fmt.Sprint(ParseEntry(entry)); !strings.Contains(got, want) || want == "<nil>" && got != "<nil> <nil>" {
			t.Errorf("%s: got %s, want %s", entry, got, want)
		}
	}
}

func TestKeyServers(t *testing.T) {
	mac := enc("mac", "str")
	yaml := "sops:\n  age: [{recipient: mine}]\n  key_groups:\n  - %s\n  mac: " + mac + "\n"
	vault, allowed := "hc_vault: [{vault_address: 'https://server.example'}]", keyServers{vaults: "https://server.example"}
	for _, c := range []struct {
		servers keyServers
		stored  string
		isKept  bool
	}{
		{allowed, fmt.Sprintf(yaml, vault), true},
		{keyServers{vaults: "https://server"}, fmt.Sprintf(yaml, vault), false},
		{keyServers{vaults: "none"}, fmt.Sprintf(yaml, strings.ToUpper(vault[:8])+vault[8:]), false},
		{keyServers{offline: true, vaults: "all"}, fmt.Sprintf(yaml, vault), false},
		{allowed, fmt.Sprintf(yaml, "kms: [{arn: server}]"), true},
		{keyServers{offline: true}, fmt.Sprintf(yaml, "gcp_kms: [{resource_id: server}]"), false},
		{allowed, fmt.Sprintf(yaml, "azure_kv: [{vault_url: 'https://server.vault.azure.net'}]"), true},
		{allowed, fmt.Sprintf(yaml, "azure_kv: [{vault_url: 'https://server.example'}]"), false},
		{keyServers{offline: true}, `{"a": 1, "sops": {"age": [{"recipient": "mine"}], "kms": [{"arn": "server"}], "mac": "` + mac + `"}}`, false},
		{keyServers{offline: true}, "sops_age__list_0__map_recipient=mine\nsops_kms__list_0__map_arn=server\nsops_mac=" + mac + "\n", false},
	} {
		input, reason := c.servers.input(Parse("f", []byte(c.stored)))
		if text := string(input); strings.Contains(text, "server") != c.isKept || (reason == "") != c.isKept || !strings.Contains(text, "mine") || Parse("f", input) == nil {
			t.Errorf("%+v made %q of %q, because %q", c.servers, text, c.stored, reason)
		}
	}
}

func TestFailureQuotesNoSecret(t *testing.T) {
	key := "AGE-SECRET-" + "KEY-1QQQQ"
	for status, want := range map[int]string{51: RuleDamaged, 25: RuleDamaged, 128: RuleUnread, 1: RuleUnread} {
		if f := failure(status, "Group 0: FAILED\n  - | can't parse\n    | "+key, ""); f.Rule != want || strings.Contains(f.Message, "QQQQ") {
			t.Errorf("status %d: got %s: %s", status, f.Rule, f.Message)
		}
	}
}

func TestTrace(t *testing.T) {
	const configMap, secret = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: %q}}", "{apiVersion: v1, kind: Secret, metadata: {name: app}, %s}"
	pod := func(annotation string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: app, annotations: {checksum: %q}}}", annotation)
	}
	const token = "0123456789abcdef"
	count := 0
	for _, c := range []struct {
		name     string
		isSealed bool
		// chart returns "" to fail.
		chart func(password, user string) string
		want  string
	}{
		{"unused", false, func(_, _ string) string { return fmt.Sprintf(configMap, "app") }, ""},
		{"sealed", true, func(p, _ string) string { return fmt.Sprintf(secret, "stringData: {a: '"+p+"'}") }, "used"},
		{"in clear", false, func(p, _ string) string { return fmt.Sprintf(secret, "stringData: {a: '"+p+"'}") }, "used Secret/app password in stringData.a"},
		{"as a key", true, func(p, _ string) string { return fmt.Sprintf(secret, "stringData: {'"+p+"': a}") }, "used Secret/app password in stringData"},
		{"as a name", true, func(_, u string) string { return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + u + "}}" }, "used ConfigMap/* user in metadata.name"},
		{"one letter", true, func(_, u string) string { return fmt.Sprintf(configMap, strings.ToUpper(u[:1])) }, "used ConfigMap/app user in data.a"},
		{"a checksum", true, func(p, _ string) string { return pod(hexDigest(p)) }, "used checksum"},
		{"an unsealed checksum", false, func(p, _ string) string { return pod(hexDigest(p)) }, "used Pod/app password as a checksum in metadata.annotations.checksum"},
		{"a token like a checksum", true, func(p, _ string) string { return pod(p) }, "used Pod/app password in metadata.annotations.checksum"},
		{"a counter", true, func(_, _ string) string { count++; return fmt.Sprintf(configMap, fmt.Sprint(count)) }, ""},
		{"beside a counter", true, func(p, _ string) string { count++; return fmt.Sprintf(configMap, fmt.Sprint(count, p)) }, "used ConfigMap/app password in data.a"},
		{"no other value renders", true, func(p, _ string) string {
			return map[string]string{token: fmt.Sprintf(configMap, base64.StdEncoding.EncodeToString([]byte(p)))}[p]
		}, "used ConfigMap/app password in data.a"},
	} {
		values := []*Value{{Key: []string{"password"}, Text: token}, {Key: []string{"user"}, Text: "app"}}
		render := func(r Replacements) (rendered Rendered, ok bool) {
			documents, _ := manifest.ParseStream([]byte(c.chart(r.text(values[0]), r.text(values[1]))))
			for _, d := range documents {
				rendered.Objects = append(rendered.Objects, manifest.Object{Document: d})
			}
			return rendered, len(documents) > 0
		}
		rendered, _ := render(nil)
		flow := Trace{
			Values: values, Rendered: rendered, Render: render,
			IsOmitted: func(manifest.Object) bool { return false }, IsSealed: func(manifest.Object) bool { return c.isSealed },
			IsReplaced: func(string) bool { return c.isSealed }, IsWaived: func(finding.Finding) bool { return false },
		}.Run()
		var got []string
		if flow.IsUsed {
			got = append(got, "used")
		}
		if len(flow.Checksums) > 0 {
			got = append(got, "checksum")
		}
		for _, f := range flow.Refused {
			got = append(got, f.Object, strings.NewReplacer("the decrypted value of ", "", " would be written to git,", "").Replace(f.Message))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// A chart may hash a value with a random salt. Only the line digests then show that the field depends on it.
func TestTraceThroughRandomField(t *testing.T) {
	value, count := &Value{Key: []string{"password"}, Text: "text"}, 0
	render := func(r Replacements) (Rendered, bool) {
		count++
		documents, _ := manifest.ParseStream(fmt.Appendf(nil, "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: x%s}}", hexDigest(fmt.Sprint(count, r.text(value)))))
		field := volatile.Field{Kind: "ConfigMap", Name: "app", Path: []volatile.Step{{Key: "data"}, {Key: "a"}}, LineDigests: hexDigest(r.text(value))}
		return Rendered{[]manifest.Object{{Document: documents[0]}}, []volatile.Field{field}}, true
	}
	rendered, _ := render(nil)
	never := func(manifest.Object) bool { return false }
	flow := Trace{Values: []*Value{value}, Rendered: rendered, Render: render, IsOmitted: never, IsSealed: never, IsWaived: func(finding.Finding) bool { return true }}.Run()
	if len(flow.Waived) != 1 || len(flow.Random) == 0 {
		t.Errorf("got %+v", flow)
	}
}
