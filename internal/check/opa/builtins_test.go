package opa

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestNetworkAccessMustBeAllowed(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path == "/down" {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `{"type": "string"}`)
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`{"type": "string"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	input := fmt.Sprintf(`{"url": %q, "down": %q, "file": %q}`, server.URL, server.URL+"/down", "file://"+filepath.ToSlash(file))
	granted, elsewhere := []string{"127.0.0.1"}, []string{"example.test"}
	const get = `http.send({"method": "get", "url": input.url}).status_code == 200`
	const remoteSchema = `json.match_schema(input, {"$ref": input.url})[0] == false`
	for _, c := range []struct {
		body    string
		network []string
		rule    string
		reaches bool
	}{
		{get, granted, "main.deny", true},
		{get, elsewhere, RuleRefused, false},
		{`http.send({"method": "get", "url": input.down})`, granted, RuleEvaluation, true},
		{`http.send({"method": "get", "url": input.url, "tls_ca_cert_env_variable": "UNSET"})`, granted, RuleRefused, false},
		{`net.lookup_ip_addr("127.0.0.1")`, elsewhere, RuleRefused, false},
		{remoteSchema, granted, "main.deny", true},
		{remoteSchema, nil, RuleRefused, false},
		{`json.verify_schema(json.marshal({"$ref": input.url}))`, nil, RuleRefused, false},
		{`json.match_schema(input, {"$id": input.url, "properties": {"url": {"$ref": "/other.json"}}})`, nil, RuleEvaluation, false},
		{`json.match_schema(input, {"$ref": input.file})`, granted, RuleRefused, false},
		{`json.match_schema(input, {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"})[0]`, nil, "main.deny", false},
	} {
		requests.Store(0)
		results := mustCheck(t, mustCompile(t, "package main\n\ndeny contains \"x\" if "+c.body, Options{Network: c.network}), input)
		if len(results) != 1 || results[0].Rule != c.rule || results[0].Position() != "p/main.rego:3" || strings.Contains(results[0].Message, guardPrefix) {
			t.Errorf("%s with %v: got %v, want %s", c.body, c.network, lines(results), c.rule)
		}
		if reached := requests.Load() > 0; reached != c.reaches {
			t.Errorf("%s with %v: reached the server: %t", c.body, c.network, reached)
		}
	}
}
