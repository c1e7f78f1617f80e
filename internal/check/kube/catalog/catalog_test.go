package catalog

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestBuiltinsAreComplete(t *testing.T) {
	for minor := OldestMinor; minor <= NewestMinor; minor++ {
		c, err := Builtin(minor)
		if err != nil || c.Minor() != minor {
			t.Fatalf("1.%d: %v", minor, err)
		}
		for _, kind := range c.Kinds() {
			if _, err := c.Schema(kind.Schema); err != nil && !slices.Contains(droppedKinds, kind) {
				t.Errorf("1.%d %s %s: %v", minor, kind.APIVersion, kind.Kind, err)
			}
		}
		want, _ := builtinFiles.ReadFile(builtinPath(minor))
		if got, err := c.Encode(); err != nil || !bytes.Equal(got, want) {
			t.Errorf("1.%d doesn't encode as it was read: %v", minor, err)
		}
	}
}

func TestParse(t *testing.T) {
	c, err := Parse([]byte("\ufeff{\"format\":1,\r\n\"version\":\"v1.31.2-eks-1\"}\r\n"))
	if err != nil || c.Release() != "1.31.2" {
		t.Fatalf("got %v, %v", c, err)
	}
	for text, line := range map[string]int{
		"": 1, "{}": 0, `{"format":2}`: 0, `{"format":1,"version":"new"}`: 0, "{\"format\":1,\n<<<<<<< HEAD\n": 2, "{\"format\":1,\n\n\"kinds\":{}}": 3,
	} {
		_, err := Parse([]byte(text))
		if syntax, ok := errors.AsType[*SyntaxError](err); !ok || syntax.Line != line {
			t.Errorf("%q: got %#v, want an error at line %d", text, err, line)
		}
	}
}

func TestDefaultAPIVersions(t *testing.T) {
	apis, err := DefaultAPIVersions(29)
	if err != nil {
		t.Fatal(err)
	}
	for api, want := range map[string]bool{
		"apiregistration.k8s.io/v1": true, "apps/v1/Deployment": true, "v1/Pod": true, "flowcontrol.apiserver.k8s.io/v1beta3/FlowSchema": true,
		"flowcontrol.apiserver.k8s.io/v1beta2": false, "admissionregistration.k8s.io/v1beta1": false, "policy/v1beta1": false, "v1/Binding": false,
		"authorization.k8s.io/v1": false, "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy": false,
	} {
		if slices.Contains(apis, api) != want {
			t.Errorf("%s: want %v", api, want)
		}
	}
}

// A newer k8s.io/api drops old types along with their lifecycle data. This list is from Kubernetes' deprecated API migration guide.
func TestRemovedAPIsHaveALifecycle(t *testing.T) {
	for minor, names := range map[int]string{
		16: `extensions/v1beta1/NetworkPolicy extensions/v1beta1/DaemonSet extensions/v1beta1/Deployment extensions/v1beta1/ReplicaSet extensions/v1beta1/PodSecurityPolicy
			apps/v1beta1/Deployment apps/v1beta1/StatefulSet apps/v1beta2/Deployment apps/v1beta2/StatefulSet apps/v1beta2/DaemonSet apps/v1beta2/ReplicaSet`,
		22: `admissionregistration.k8s.io/v1beta1/MutatingWebhookConfiguration admissionregistration.k8s.io/v1beta1/ValidatingWebhookConfiguration
			apiextensions.k8s.io/v1beta1/CustomResourceDefinition apiregistration.k8s.io/v1beta1/APIService certificates.k8s.io/v1beta1/CertificateSigningRequest
			coordination.k8s.io/v1beta1/Lease extensions/v1beta1/Ingress networking.k8s.io/v1beta1/Ingress networking.k8s.io/v1beta1/IngressClass
			rbac.authorization.k8s.io/v1beta1/ClusterRole rbac.authorization.k8s.io/v1beta1/RoleBinding scheduling.k8s.io/v1beta1/PriorityClass
			storage.k8s.io/v1beta1/CSIDriver storage.k8s.io/v1beta1/StorageClass`,
		25: `batch/v1beta1/CronJob discovery.k8s.io/v1beta1/EndpointSlice events.k8s.io/v1beta1/Event autoscaling/v2beta1/HorizontalPodAutoscaler
			policy/v1beta1/PodDisruptionBudget policy/v1beta1/PodSecurityPolicy node.k8s.io/v1beta1/RuntimeClass`,
		26: "flowcontrol.apiserver.k8s.io/v1beta1/FlowSchema autoscaling/v2beta2/HorizontalPodAutoscaler",
		27: "storage.k8s.io/v1beta1/CSIStorageCapacity",
		29: "flowcontrol.apiserver.k8s.io/v1beta2/FlowSchema",
		32: "flowcontrol.apiserver.k8s.io/v1beta3/FlowSchema",
	} {
		for name := range strings.FieldsSeq(names) {
			if lifecycle, _ := LifecycleOf(schema.FromAPIVersionAndKind(path.Dir(name), path.Base(name))); lifecycle.Removed != minor {
				t.Errorf("%s: got %+v, want it removed in 1.%d", name, lifecycle, minor)
			}
		}
	}
}

func TestFingerprintCoversOnlyWhatAffectsAKind(t *testing.T) {
	const text = `{"format":1,"version":"v1.34.1","kinds":[
		{"apiVersion":"v1","kind":"Pod","schema":"pod"},
		{"apiVersion":"example.com/v1","kind":"Widget","custom":true,"schema":"widget"}],
		"definitions":{"pod":{"$ref":"spec"},"spec":{"type":"object"},"widget":{"maximum":5}}}`
	fingerprints := func(text string) (pod, widget string) {
		c, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return c.Fingerprint(schema.FromAPIVersionAndKind("v1", "Pod")), c.Fingerprint(schema.FromAPIVersionAndKind("example.com/v1", "Widget"))
	}
	pod, widget := fingerprints(text)
	for _, edit := range []struct {
		from, to    string
		pod, widget bool
	}{
		{"v1.34.1", "v1.34.2", false, false},
		{"v1.34.1", "v1.33.1", true, true},
		{`"object"`, `"string"`, true, false},
		{`"maximum":5`, `"maximum":6`, false, true},
		{`"custom":true`, `"custom":true,"hasStatus":true`, false, true},
	} {
		if newPod, newWidget := fingerprints(strings.Replace(text, edit.from, edit.to, 1)); (newPod != pod) != edit.pod || (newWidget != widget) != edit.widget {
			t.Errorf("with %s, Pod's changed: %v, Widget's changed: %v", edit.to, newPod != pod, newWidget != widget)
		}
	}
}
