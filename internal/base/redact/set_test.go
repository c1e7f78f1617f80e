package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"
)

func TestSetMasksEveryEncoding(t *testing.T) {
	const secret = "it's \"é\" <a>/42\x01"
	var s Set
	s.AddEntry("Secret/db", "password", secret)
	for _, form := range []string{
		secret, url.QueryEscape(secret), html.EscapeString(secret), strings.ReplaceAll(secret, "'", "''"), hex.EncodeToString([]byte(secret)),
		base64.StdEncoding.EncodeToString([]byte(secret)), base64.RawURLEncoding.EncodeToString([]byte(secret)),
	} {
		if got := s.Hide("x" + form + "y"); got != "x***y" {
			t.Errorf("%s is shown as %s", form, got)
		}
	}
	if got := s.Hide(fmt.Sprintf("%q %+q %v", secret, secret, []byte(secret))); got != `"***" "***" [***]` {
		t.Errorf("got %s", got)
	}
}

func TestSetMasksAsWidelyAsAValueDeserves(t *testing.T) {
	for _, c := range []struct {
		key, value string
		want       level
	}{
		{"tls", "true", ordinary},
		{"password", "admin", ordinary},
		{"password", "postgres", ordinary},
		{"password", "shop-prod-east", ordinary}, // It is an Application's name.
		{"", "production", ordinary},
		{"", "inventory", ordinary},
		{"", "db.shop.svc.cluster.local:5432", ordinary},
		{"", "https://kubernetes.default.svc", ordinary},
		{"url", "https://example.com/org/repo.git", ordinary},
		{"username", "shop-service", ordinary},
		{"AWS_REGION", "eu-central-1", ordinary},
		{"host", "db.c9akciq32x.example.com", ordinary},
		{"password", "hunter2", probable},
		{"password", "swordfish", probable},
		{"", "correct-horse-battery", probable},
		{"password", "correct-horse-battery", certain},
		{"username", "plum-Tractor-8812", certain},
		{"url", "https://example.com/hooks/T0Ab1/x9Yz7Qw3", certain},
	} {
		var s Set
		s.AddEntry("Secret/db", c.key, c.value)
		s.AddNames("shop-prod-east")
		text := "got " + c.value + "."
		got := [...]bool{s.HideAbout(text, "Secret/db") != text, s.HideAbout(text, "Secret/other") != text, s.HideName(text) != text, s.HideDeclared(text) != text}
		if want := [...]bool{true, c.want >= probable, c.want >= certain, false}; got != want {
			t.Errorf("%s: %s is masked in its own object, in text, in names and as declared: %v, want %v", c.key, c.value, got, want)
		}
	}
}

func TestSetMasksOnlyTheSecretsOfAFile(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIU0123456789\n-----END CERTIFICATE-----\n"
	var s Set
	s.Add("receivers:\n- name: team-mail\n  auth_password: swordfish\n  url: amqp://me:open-sesame@queue\nQUJDREVGR0hJSktMTU5PUDEyMzQ1\nask kD83hfTq0ZpLm first\n", certificate)
	for text, want := range map[string]string{
		"receivers: team-mail":                                 "receivers: team-mail",
		"swordfish, open-sesame, QUJDREVGR0hJSktMTU5PUDEyMzQ1": "***, ***, ***",
		"  ask kD83hfTq0ZpLm first":                            "  ask *** first",
		certificate:                                            certificate,
	} {
		if got := s.Hide(text); got != want {
			t.Errorf("Hide(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestSetGrows(t *testing.T) {
	s := Set{Shapes: func(text string) []Span {
		return []Span{{strings.Index(text, "tok_1"), strings.Index(text, ", https")}}
	}}
	s.Declare("admin", "a")
	for i := range 2000 {
		s.Add(fmt.Sprintf("Generated-%d-value", i))
	}
	const text = "a path, sysadmin, tok_1, https://me:pw@example.com, Generated-1999-value, Late-1-Late-1-Late-2"
	if got, want := s.Hide(text), "*** path, sys***, ***, https://example.com, ***, Late-1-Late-1-Late-2"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	s.Add("Late-1-Late-1", "Late-1-Late-2")
	if got := s.Hide(text); !strings.HasSuffix(got, "***, ***") {
		t.Errorf("values that overlap are shown as %q", got)
	}
	if got := (*Set)(nil).Hide("https://me:pw@example.com"); got != "https://example.com" {
		t.Errorf("a nil Set shows %q", got)
	}
}
