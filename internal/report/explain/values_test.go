package explain

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/render/helm"
)

func values(t *testing.T, text string) (decoded map[string]any) {
	if err := yaml.Unmarshal([]byte(text), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

func summary(settings []Setting) string {
	var lines []string
	for _, s := range settings {
		line := fmt.Sprintf("%s=%s by %s", s.Key, s.Value, s.Location)
		if s.Removed {
			line = fmt.Sprintf("%s removed by %s", s.Key, s.Location)
		}
		for _, overridden := range s.Overrides {
			line += fmt.Sprintf(" over %s", overridden.File)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestSettingsNameTheWinningLayer(t *testing.T) {
	for name, c := range map[string]struct {
		layers      []string
		final, want string
	}{
		"the last of two equal values": {[]string{"{a: 1}", "{a: 1}"}, "{a: 1}", "a=1 by 1 over 0"},
		"a null above the key":         {[]string{"{a: {b: 1}}", "{a: null}"}, "{}", "a removed by 1 over 0; a.b removed by 1 over 0"},
		"a null followed by a map":     {[]string{"{a: {b: 1}}", "{a: null}", "{a: {c: 2}}"}, "{a: {b: 1, c: 2}}", "a.b=1 by 0; a.c=2 by 2"},
		"a scalar replaces a map":      {[]string{"{a: {b: 1}}", "{a: x}"}, "{a: x}", `a="x" by 1 over 0; a.b removed by 1 over 0`},
		"a list is replaced whole":     {[]string{"{a: [1, 2]}", "{a: [3]}"}, "{a: [3]}", "a=[3] by 1 over 0"},
		"a parent's global":            {[]string{"{global: {g: 1}}", "{sub: {global: {g: 2}}}"}, "{global: {g: 1}, sub: {global: {g: 1}}}", "global.g=1 by 0; sub.global.g=1 by 0 over 1"},
		"a value that Helm set":        {[]string{"{a: 1}"}, "{a: 2}", "a=2 by set by Helm over 0"},
	} {
		cascade := Cascade{Values: values(t, c.final)}
		for i, text := range c.layers {
			cascade.Layers = append(cascade.Layers, Layer{Location: Location{Role: ValuesFile, File: fmt.Sprint(i)}, ValuesSource: helm.ValuesSource{Values: values(t, text)}})
		}
		if got := summary(cascade.Settings(nil)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestSecretsAreHiddenAtAnyDepth(t *testing.T) {
	all := values(t, `{
		db: {password: LEAK, pin_token: 1234, existingSecret: shown-1, url: "https://me:LEAK@example.com/shown-2"},
		env: [{name: API_KEY, value: LEAK}, {name: MODE, value: shown-3}],
		extra: [{kind: Secret, data: {a: LEAK}}], object: {kind: Secret, data: {a: LEAK}, stringData: {b: LEAK}},
		child: "db:\n  password: LEAK", slip: {password:LEAK},
		note: "given as LEAK-by-variable", secret: {name: shown-4}}`)
	var secrets redact.Set
	secrets.Declare("LEAK-by-variable")
	cascade := Cascade{Values: all, Layers: []Layer{{ValuesSource: helm.ValuesSource{Values: all}}}, Masker: SecretMasker{Secrets: &secrets}}
	for _, under := range [][]string{nil, {"env", "0"}, {"env", "0", "value"}, {"extra", "0", "data", "a"}} {
		if got := summary(cascade.Settings(under)); got == "" || strings.Contains(got, "LEAK") || strings.Contains(got, "1234") {
			t.Errorf("under %v: %s", under, got)
		}
	}
	if got := summary(cascade.Settings(nil)); strings.Count(got, "shown-") != 4 {
		t.Errorf("too much is hidden: %s", got)
	}
}
