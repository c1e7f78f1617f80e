package diff

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-run/sluice/internal/model/application"
)

func object(apiVersion, kind, rest string) string {
	return "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: a}\n" + rest + "\n"
}

func TestSecretsAreHiddenAndTheirChangesShown(t *testing.T) {
	const both = "\n-   (hidden)\n+   (hidden)"
	child := func(source string) string {
		return object("argoproj.io/v1alpha1", "Application", "spec: {source: "+source+"}")
	}
	// Each % is a secret, which differs between the two sides.
	for name, c := range map[string]struct{ text, want string }{
		"a Secret":                {object("v1", "Secret", "stringData: {a: same, b: %}"), "  stringData.b" + both},
		"a kind in lower case":    {object("v1", "secret", "stringData: {b: %}"), "  stringData.b" + both},
		"data under metadata":     {"apiVersion: v1\nkind: Secret\nmetadata: {name: a, stringData: {b: %}}", "  metadata.stringData.b" + both},
		"a Secret's file":         {object("v1", "Secret", `stringData: {b: "user: me\npassword: %\n"}`), "  stringData.b" + both},
		"a Secret in a string":    {head + `v: "kind: Secret\nstringData:\n  b: %\n"`, "  v\n    kind: Secret\n    stringData:\n-     b: (hidden)\n+     b: (hidden)"},
		"a Secret's block in one": {head + `v: "kind: Secret\nstringData:\n  b: |\n    %\n    more\n"`, "  v" + both},
		"a password in a URL":     {head + `v: "amqp://me:%\x40queue"`, "  v" + both},
		"inline values": {
			child(`{helm: {values: "db:\n  password: %\nreplicas: 2\n"}}`), "  spec.source.helm.values\n    db:\n-     password: (hidden)\n+     password: (hidden)\n    replicas: 2",
		},
		"a values object":      {child("{helm: {valuesObject: {db: {password: %}}}}"), "  spec.source.helm.valuesObject.db.password" + both},
		"a map of secrets":     {child("{helm: {valuesObject: {secrets: {SMTP: %}}}}"), "  spec.source.helm.valuesObject.secrets.SMTP" + both},
		"a parameter":          {child("{helm: {parameters: [{name: db.password, value: %}]}}"), "  spec.source.helm.parameters[name=db.password].value" + both},
		"a plugin's parameter": {child("{plugin: {parameters: [{name: token, string: %}]}}"), "  spec.source.plugin.parameters[name=token].string" + both},
		"a plugin's arguments": {child("{plugin: {env: [{name: ARGS, value: --set db.password=%}]}}"), "  spec.source.plugin.env[name=ARGS].value" + both},
		"a sealed value":       {object("bitnami.com/v1alpha1", "SealedSecret", "spec: {encryptedData: {a: same, b: %}}"), "  spec.encryptedData.b\n-   (encrypted)\n+   (encrypted)"},
		"SOPS ciphertext":      {head + `v: "ENC[AES256_GCM,data:%,type:str]"`, "  v\n-   (encrypted)\n+   (encrypted)"},
	} {
		for _, values := range [][2]string{{"Old-4471-pear", "New-9925-plum"}, {"xq1", "zq2"}} {
			before, after := strings.ReplaceAll(c.text, "%", values[0]), strings.ReplaceAll(c.text, "%", values[1])
			_, got, _ := strings.Cut(show(t, []string{"x"}, before, after), "\n")
			if d := cmp.Diff(c.want, got); d != "" {
				t.Errorf("%s: %s", name, d)
			}
			if added := show(t, []string{"x"}, "", after); strings.Contains(added, values[1]) || strings.Contains(added, "(hidden-") {
				t.Errorf("%s is added as:\n%s", name, added)
			}
		}
	}
}

func TestAValueThatRanIntoItsKeyIsHidden(t *testing.T) {
	// Kustomize gives such a key an empty value.
	for _, data := range []string{"{password:%}", `{"dsn:%": ""}`, `{"dsn: %": ""}`, `{"dsn:%": "="}`, "{dsn: {%}}", "{dsn: ab,%}"} {
		with := func(value string) string {
			return object("v1", "Secret", "stringData: "+strings.ReplaceAll(data, "%", value))
		}
		if got := show(t, []string{"x"}, with("Xq1"), with("Zq2")); strings.Contains(got, "q1") || strings.Contains(got, "q2") || !strings.Contains(got, "(hidden)") {
			t.Errorf("%s: got\n%s", data, got)
		}
	}
	if got := show(t, []string{"x"}, "", object("v1", "Secret", `stringData: {S3_ID: "", oauth2-id: null, s3SecretKey: ""}`)); strings.Contains(got, "(hidden)") {
		t.Errorf("the keys of empty values are hidden:\n%s", got)
	}
}

func changesOf(c *Comparison) string {
	var lines []string
	for _, b := range (&Diff{Changes: c.Changes()}).Blocks(true) {
		lines = append(append(lines, b.Subject), b.Lines...)
	}
	return strings.Join(lines, "\n")
}

func TestCopiesAreHiddenWhereverTheSecretIs(t *testing.T) {
	const password = "Old-4471-pear"
	c := NewComparison(nil)
	add := func(name, before, after string) {
		if err := c.Add(application.ID{Cluster: "x", Name: name}, "shop", Side{[]byte(before)}, Side{[]byte(after)}); err != nil {
			t.Fatal(err)
		}
	}
	add("first",
		head+"user: postgres\nv: "+base64.StdEncoding.EncodeToString([]byte(password))+"\nfile: \"a: 1\\npw: "+password+"\\n\"",
		head+"user: admin\nv: unknown\nfile: \"a: 2\\npw: unknown\\n\"")
	// Only the published side of a later Application has the Secret.
	add("second", object("v1", "Secret", "stringData: {user: postgres, pw: "+password+"}"), "")
	want := "Secret/a in second\nThing/a in first\n  file\n-   a: 1\n-   pw: (hidden)\n+   a: 2\n+   pw: (hidden)\n  user\n-   postgres\n+   admin\n  v\n-   (hidden)\n+   (hidden)"
	if d := cmp.Diff(want, changesOf(c)); d != "" {
		t.Error(d)
	}
}

func TestSealedValuesThatMayHaveChanged(t *testing.T) {
	c, id := NewComparison(nil), application.ID{Cluster: "x", Name: "web"}
	sealed := func(entries string) Side {
		return Side{[]byte(object("bitnami.com/v1alpha1", "SealedSecret", "spec: {encryptedData: {"+entries+"}}"))}
	}
	if err := c.Add(id, "shop", sealed("kept: A, resealed: B, same: C"), sealed("kept: A, resealed: D, same: C, new: E")); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"kept", "resealed", "new"} {
		c.MayHaveChanged(id, "shop", "a", key)
	}
	want := "SealedSecret/a in web\n  spec.encryptedData.kept (may have changed)\n  spec.encryptedData.new\n+   (encrypted)\n  spec.encryptedData.resealed (may have changed)"
	if d := cmp.Diff(want, changesOf(c)); d != "" {
		t.Error(d)
	}
}
