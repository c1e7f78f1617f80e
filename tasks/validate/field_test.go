package validate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/task"
)

func TestFindingsShowNoValueThatMayBeAPassword(t *testing.T) {
	container := func(fields string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i, " + fields + "}]}}"
	}
	configMap := func(metadata, fields string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, " + metadata + "}, " + fields + "}"
	}
	const value = "73737373"
	for object, isShown := range map[string]bool{
		container(`args: "--db-password 73737373"`):                                                 false,
		container(`command: "login 73737373"`):                                                      false,
		container(`args: [--password, 73737373]`):                                                   false,
		container(`livenessProbe: {exec: {command: [auth, 73737373]}}`):                             false,
		container(`livenessProbe: {httpGet: {port: 1, httpHeaders: [{name: A, value: 73737373}]}}`): false,
		container(`env: [{name: PIN, value: 73737373}]`):                                            false,
		container(`env: [{name: "PIN=73737373"}]`):                                                  false,
		container(`lifecycle: "login 73737373"`):                                                    false,
		container(`envFrom: "PIN 73737373"`):                                                        false,
		configMap("", `binaryData: {a: "not 73737373"}`):                                            false,
		configMap("", `data: {pin: 73737373}`):                                                      false,
		configMap(`annotations: {"a b": "73737373"}`, ""):                                           false,
		configMap(`labels: {a: "mysql -p73737373"}`, ""):                                            false,
		configMap(`labels: {a: "u:73737373@tcp(db)/x"}`, ""):                                        false,
		configMap(`labels: {a: "v 73737373"}`, ""):                                                  true,
		container(`env: [{name: 73737373}]`):                                                        true,
		container(`ports: [{containerPort: 73737373}]`):                                             true,
		container(`ports: [{containerPort: -73737373}]`):                                            true,
		container(`ports: [{containerPort: "73737373"}]`):                                           true,
	} {
		result := newResult(t, "a", "x", object)
		result.Tree, result.InputDigest = repository{}.tree(), "digest"
		found := (&fakeRun{results: []task.Result{result}}).run(t, newTask()).findings
		shows := func(f finding.Finding) bool { return strings.Contains(fmt.Sprint(f.Value, f.Message, f.Remedy), value) }
		if len(found) == 0 || slices.ContainsFunc(found, shows) != isShown {
			t.Errorf("%s: got %#v", object, found)
		}
	}
}
