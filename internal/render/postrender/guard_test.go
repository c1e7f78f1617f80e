package postrender

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
	"github.com/sluice-run/sluice/internal/model/waiver"
	"github.com/sluice-run/sluice/internal/reuse"
)

const (
	guardedPassword = "plum-Tractor-8812"
	guardedToken    = "glpat" + "-" + "k3Vq9ZxT7mWb2RcY5nLd"
	withPassword    = secretHead + "stringData: {password: " + guardedPassword + "}\n---\n"
	embeddedSecret  = "{kind: Secret, stringData: {a: " + guardedPassword + "}}"
)

func describeFindings(findings []finding.Finding) string {
	var lines []string
	for _, f := range findings {
		field, _, _ := strings.Cut(f.Message, " ")
		lines = append(lines, strings.TrimSuffix(f.Rule+" "+field, " the"))
	}
	return strings.Join(lines, ", ")
}

func TestGuard(t *testing.T) {
	child := func(kind, name, spec string) string {
		return "apiVersion: argoproj.io/v1alpha1\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: " + spec
	}
	inline, copied := "{source: {helm: {valuesObject: {extra: "+embeddedSecret+"}}}}", configMap+"data: {a: "+guardedPassword+"}"
	publishing := waiver.Set{{Rule: waiver.RuleSecret}}
	for name, test := range map[string]struct {
		waivers   waiver.Set
		sensitive string
		text      string
		want      string
	}{
		"a token":                     {text: configMap + "data: {a: " + guardedToken + "}", want: "secret-token data.a; cached false"},
		"a waived token":              {waivers: waiver.Set{{Rule: waiver.RuleToken}}, text: configMap + "data: {a: " + guardedToken + "}", want: "secret-token data.a; cached true"},
		"a token in a Secret":         {text: secretHead + "stringData: {a: " + guardedToken + "}", want: "secret-data; cached true"},
		"a token in an embedded one":  {text: configMap + "x: {kind: Secret, stringData: {a: " + guardedToken + "}}", want: "secret-embedded x.stringData.a; cached false"},
		"omit leaves a wrapper":       {waivers: omitting("*"), text: configMap + "x: " + embeddedSecret, want: "secret-embedded x.stringData.a; cached false"},
		"a malformed Secret":          {waivers: publishing, text: secretHead + "stringData: {a:" + guardedPassword + "}", want: "secret-malformed stringData; cached false"},
		"a copy of a held Secret":     {text: withPassword + copied, want: "secret-data, secret-copied data.a; cached false"},
		"a copy of an omitted one":    {waivers: omitting("Secret/s"), text: withPassword + copied, want: "secret-data, secret-copied data.a; cached false"},
		"a copy of a published one":   {waivers: publishing, text: withPassword + copied, want: "secret-data; cached true"},
		"a copy in a published one":   {waivers: append(omitting("Secret/s"), publishing...), text: withPassword + strings.Replace(withPassword, "name: s", "name: t", 1), want: "secret-data, secret-data, secret-copied stringData.password; cached false"},
		"a rendered child":            {text: child("Application", "rendered", inline), want: "; cached true"},
		"a rendered set":              {text: child("ApplicationSet", "rendered", "{template: {spec: "+inline+"}}"), want: "; cached true"},
		"a skipped child":             {text: child("Application", "skipped", inline), want: "secret-embedded spec.source.helm.valuesObject.extra.stringData.a; cached true"},
		"a copy that a child keeps":   {text: withPassword + child("Application", "rendered", "{info: [{value: "+guardedPassword+"}]}"), want: "secret-data, secret-copied spec.info[0].value; cached false"},
		"a variable, though omitted":  {waivers: omitting("Secret/s"), sensitive: guardedPassword, text: withPassword, want: "secret-data; cached false"},
		"an item of a variable's map": {waivers: omitting("Secret/s"), sensitive: `{db = "` + guardedPassword + `"}`, text: withPassword, want: "secret-data; cached false"},
	} {
		stage := Stage{Checking: true, Waivers: test.waivers, Sensitive: map[string]string{"v": test.sensitive}, Seen: &redact.Set{}, Scans: NewScans()}
		out := stage.Apply(Input{App: webApp(), Objects: parse(t, test.text), Digest: "digest"})
		findings := stage.Findings(out.Record, Subject{App: webApp(), Children: map[string]bool{"Application/rendered": true, "ApplicationSet/rendered": true}})
		if got := fmt.Sprintf("%s; cached %t", describeFindings(findings), out.Record.Digest != ""); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
		for _, value := range []string{guardedPassword, guardedToken} {
			if strings.Contains(fmt.Sprintf("%#v", findings), value) || strings.Contains(test.text, value) && stage.Seen.Hide(value) != redact.Mask {
				t.Errorf("%s: %s is not masked", name, value)
			}
		}
	}
}

func TestACachedCopyIsJudgedByTodaysWaivers(t *testing.T) {
	waived := Stage{Checking: true, Waivers: waiver.Set{{Rule: waiver.RuleCopiedSecret}}}
	record := waived.Apply(Input{App: webApp(), Objects: parse(t, withPassword+configMap+"data: {a: "+guardedPassword+"}"), Digest: "digest"}).Record
	if !waived.fits(record, web) {
		t.Error("the record doesn't fit the waivers that it was made with")
	}
	if publishing := (Stage{Waivers: waiver.Set{{Rule: waiver.RuleSecret}}}); publishing.fits(record, web) {
		t.Error("the record is reused, though its Secret is now published")
	}
}

func TestThePublishedApplicationIsGuarded(t *testing.T) {
	for want, argo := range map[string]application.ArgoCD{
		"secret-token metadata.annotations.a": {Annotations: map[string]string{"a": guardedToken}},
		"secret-token spec.info[0].value":     {Manifest: json.RawMessage(`{"spec":{"info":[{"value":"` + guardedToken + `"}]}}`)},
		"sensitive-value":                     {Labels: map[string]string{"a": guardedPassword}},
		"":                                    {Labels: map[string]string{"a": "b"}},
	} {
		app := webApp()
		app.ArgoCD = argo
		stage := Stage{Checking: true, Sensitive: map[string]string{"v": guardedPassword}}
		if got := describeFindings(stage.Findings(&reuse.Render{}, Subject{App: app})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheRemedyFitsTodaysRepository(t *testing.T) {
	stage := Stage{Checking: true, Scans: NewScans()}
	record := stage.Apply(Input{App: webApp(), Objects: parse(t, withPassword), Digest: "digest"}).Record
	for text, start := range map[string]string{
		"kind: ConfigMap":       "Have the chart use an existing Secret",
		"kind: SealedSecret":    "This repository uses Sealed Secrets",
		"kind: ksops":           "This repository uses SOPS",
		"a: <path:data/db#key>": "This repository uses argocd-vault-plugin",
		"kind: ExternalSecret":  "This repository uses External Secrets",
	} {
		remedy := stage.Findings(record, Subject{App: webApp(), Tree: sourcetest.Tree(map[string]string{"a.yaml": text})})[0].Remedy
		for _, way := range []string{"sealed_secrets", "SOPS", "argocd-vault-plugin"} {
			if !strings.HasPrefix(remedy, start) || !strings.Contains(remedy, way) {
				t.Errorf("with %s, got %q", text, remedy)
			}
		}
	}
}

func TestSealingLeavesMetadataReadable(t *testing.T) {
	for annotations, want := range map[string]string{
		"a: b":                  "",
		"a: " + guardedPassword: "secret-copied metadata.annotations.a",
		"a: " + guardedToken:    "secret-token metadata.annotations.a",
		"kubectl.kubernetes.io/last-applied-configuration: '" + embeddedSecret + "'": "",
	} {
		object := parse(t, "apiVersion: v1\nkind: Secret\nmetadata: {annotations: {"+annotations+"}}\nstringData: {password: "+guardedPassword+"}")[0]
		scan := NewScans().of(object.Document)
		if got := describeFindings(matchFindings(exposedIn(object.Document, sealed, scan.Scan, secret.NewOriginals(scan.Credentials, nil)), object)); got != want {
			t.Errorf("%s: got %q, want %q", annotations, got, want)
		}
	}
}

func TestSecretWithPlaceholdersIsNotOfferedSealing(t *testing.T) {
	stage, app := Stage{Checking: true}, &application.Application{Name: "web", Cluster: &application.Cluster{Name: "east"}}
	out := stage.Apply(Input{App: app, Objects: parse(t, secretHead+`stringData: {token: "<path:kv/web#token>", password: plum-Tractor-8812}`)})
	findings := stage.Findings(out.Record, Subject{App: app})
	if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return strings.Contains(f.Remedy, "can't be sealed") }) {
		t.Errorf("got %v", findings)
	}
}
