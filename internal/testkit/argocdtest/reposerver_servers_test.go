//go:build servers && linux

package argocdtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-run/sluice/internal/runtimes/kubernetes/kubetest"
)

// repoServerClient asks a repo server for manifests as the application controller does, with no API server.
// It encodes requests by Argo CD's .proto files, because its Go client would put all of Argo CD among Sluice's dependencies.
type repoServerClient struct {
	connection *grpc.ClientConn
	// messages has the fields of each message, by name.
	messages map[string]map[string]protoField
}

type protoField struct {
	number protowire.Number
	kind   string
	isMap  bool
}

var (
	protoMessage     = regexp.MustCompile(`(?ms)^message (\w+) \{(.*?)^\}`)
	protoDeclaration = regexp.MustCompile(`(?m)^\s*(?:optional |repeated )?(map<string, )?(?:[\w.]*\.)?(\w+)>? (\w+) = (\d+);`)
)

func startRepoServerClient(t *testing.T) repoServerClient {
	t.Helper()
	_, address := (&cluster{Server: &kubetest.Server{}, plugins: t.TempDir()}).startRepoServer(t)
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	c := repoServerClient{connection, map[string]map[string]protoField{
		"RawExtension": {"raw": {number: 1}}, "IntOrString": {"intVal": {number: 2}},
	}}
	for _, name := range []string{"reposerver/repository/repository.proto", "pkg/apis/application/v1alpha1/generated.proto"} {
		text, err := os.ReadFile(filepath.Join(os.Getenv(crdsVariable), "../..", name))
		check(t, err)
		for _, message := range protoMessage.FindAllStringSubmatch(string(text), -1) {
			c.messages[message[1]] = map[string]protoField{}
			for _, field := range protoDeclaration.FindAllStringSubmatch(message[2], -1) {
				number, _ := strconv.Atoi(field[4])
				c.messages[message[1]][field[3]] = protoField{protowire.Number(number), field[2], field[1] != ""}
			}
		}
	}
	return c
}

// render returns the objects of an Application whose sources are all in one repository, at one commit.
func (c repoServerClient) render(t *testing.T, app fields, commit string) *argoResult {
	t.Helper()
	result, spec := &argoResult{manifest: app}, childMap(app, "spec")
	sources, hasSeveral := spec["sources"].([]any)
	if !hasSeveral {
		sources = []any{spec["source"]}
	}
	repository, refs := fields{"repo": sources[0].(fields)["repoURL"]}, fields{}
	for _, source := range sources {
		if ref, isRef := source.(fields)["ref"].(string); isRef {
			refs["$"+ref] = fields{"repo": repository, "targetRevision": source.(fields)["targetRevision"]}
		}
	}
	for _, source := range sources {
		// A message with no fields of its own carries any others as unknown ones.
		var request, response emptypb.Empty
		request.ProtoReflect().SetUnknown(c.encode(t, "ManifestRequest", fields{
			"repo": repository, "revision": commit, "applicationSource": source, "hasMultipleSources": hasSeveral, "refSources": refs,
			"appName": childMap(app, "metadata")["name"], "namespace": childMap(spec, "destination")["namespace"], "projectName": spec["project"],
			"appLabelKey": "app.kubernetes.io/instance", "trackingMethod": "annotation",
			"kubeVersion": "1.34", "kustomizeOptions": fields{"buildOptions": buildOptions},
		}))
		err := c.connection.Invoke(t.Context(), "/repository.RepoServerService/GenerateManifest", &request, &response)
		for rest := response.ProtoReflect().GetUnknown(); err == nil && len(rest) > 0; {
			number, _, size := protowire.ConsumeField(rest)
			if number == c.messages["ManifestResponse"]["manifests"].number {
				// The controller fails on an object that has no kind.
				var object unstructured.Unstructured
				text, _ := protowire.ConsumeBytes(rest[protowire.SizeTag(number):])
				err = object.UnmarshalJSON(text)
				result.objects = append(result.objects, object.Object)
			}
			rest = rest[size:]
		}
		if err != nil {
			return &argoResult{failure: err.Error()}
		}
	}
	return result
}

// encode converts the JSON form of a message to protobuf.
func (c repoServerClient) encode(t *testing.T, message string, value any) (encoded []byte) {
	t.Helper()
	object, _ := value.(fields)
	switch message {
	case "RawExtension":
		raw, err := json.Marshal(value)
		check(t, err)
		object = fields{"raw": string(raw)}
	case "IntOrString":
		object = fields{"intVal": value}
	case "KustomizeSelector":
		// JSON has these inline.
		object = fields{"resId": fields{"gvk": value}}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		field, isKnown := c.messages[message][name]
		if !isKnown {
			t.Fatalf("%s has no field %s", message, name)
		}
		items, isList := object[name].([]any)
		switch {
		case field.isMap:
			for key, item := range object[name].(fields) {
				entry := c.appendField(t, c.appendField(t, nil, protoField{number: 1}, key), protoField{number: 2, kind: field.kind}, item)
				encoded = c.appendField(t, encoded, protoField{number: field.number}, string(entry))
			}
		case !isList:
			items = []any{object[name]}
		}
		for _, item := range items {
			encoded = c.appendField(t, encoded, field, item)
		}
	}
	return encoded
}

func (c repoServerClient) appendField(t *testing.T, to []byte, field protoField, value any) []byte {
	t.Helper()
	if c.messages[field.kind] != nil {
		value = string(c.encode(t, field.kind, value))
	}
	switch value := value.(type) {
	case string:
		return protowire.AppendString(protowire.AppendTag(to, field.number, protowire.BytesType), value)
	case bool:
		return protowire.AppendVarint(protowire.AppendTag(to, field.number, protowire.VarintType), protowire.EncodeBool(value))
	case int64:
		return protowire.AppendVarint(protowire.AppendTag(to, field.number, protowire.VarintType), uint64(value))
	}
	panic(fmt.Sprintf("no protobuf form for %#v", value))
}
