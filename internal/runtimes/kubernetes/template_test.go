package kubernetes

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/runtimes"
)

func TestResources(t *testing.T) {
	for want, c := range map[string]runtimes.Container{
		"256Mi 2Gi 250m 0":        {},
		"512Mi 512Mi 1500m 1500m": {Memory: 512 << 20, CPUs: 1.5},
	} {
		r := resources(c)
		if got := fmt.Sprint(r.Requests.Memory(), r.Limits.Memory(), r.Requests.Cpu(), r.Limits.Cpu()); got != want {
			t.Errorf("%+v: got %s, want %s", c, got, want)
		}
	}
}

func TestPatch(t *testing.T) {
	for patch, want := range map[string]string{
		"":                   "map[kubernetes.io/os:linux] true",
		"# Nothing yet.\r\n": "map[kubernetes.io/os:linux] true",
		"\ufeffspec:\r\n  nodeSelector: {pool: ci}\r\n  securityContext: {runAsUser: null}\r\n": "map[kubernetes.io/os:linux pool:ci] false",
		"nodeSelector: {pool: ci}": `unknown field "nodeSelector"`,
		"spec: [":                  "line 1",
		"- spec":                   "not a patch",
	} {
		template, err := (&Runtime{Options: Options{Patch: []byte(patch)}}).template(runtimes.Container{})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(template.Spec.NodeSelector, template.Spec.SecurityContext.RunAsUser != nil)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", patch, got, want)
		}
	}
}

func TestAPatchAddsNoInstallContainer(t *testing.T) {
	r := &Runtime{Options: Options{Image: "sluice", Patch: []byte("spec: {initContainers: [{name: install, imagePullPolicy: Always}]}")}}
	for image, want := range map[string]string{"": "", "tool": "sluice Always"} {
		template, err := r.template(runtimes.Container{Image: image})
		got := ""
		for _, c := range template.Spec.InitContainers {
			got += fmt.Sprint(c.Image, " ", c.ImagePullPolicy)
		}
		if err != nil || got != want {
			t.Errorf("image %q has the init containers %q, want %q: %v", image, got, want, err)
		}
	}
}

func TestAMountIsRefused(t *testing.T) {
	_, err := (&Runtime{}).Workers(t.Context(), runtimes.Container{Mounts: []runtimes.Mount{{Source: "data"}}})
	if !strings.Contains(fmt.Sprint(err), "can't mount data") {
		t.Errorf("got %v", err)
	}
}

func TestTheShippedPolicyIsolatesWorkersWithoutNetwork(t *testing.T) {
	file, err := os.ReadFile("../../../deploy/kubernetes/workers.yaml")
	var policy networkingv1.NetworkPolicy
	if err := errors.Join(err, yaml.UnmarshalStrict(file[strings.LastIndex(string(file), "---"):], &policy)); err != nil {
		t.Fatal(err)
	}
	allowing := *policy.DeepCopy()
	allowing.Spec.Egress = []networkingv1.NetworkPolicyEgressRule{{}}
	for _, network := range []bool{false, true} {
		template, err := (&Runtime{}).template(runtimes.Container{Network: network})
		if err != nil || isolates([]networkingv1.NetworkPolicy{policy}, template.Labels) == network || isolates([]networkingv1.NetworkPolicy{policy, allowing}, template.Labels) {
			t.Errorf("wrong isolation for network = %v: %v", network, err)
		}
	}
}

// The single-node test can't produce these states.
func TestWhyNotReady(t *testing.T) {
	const unschedulable = `conditions: [{type: PodScheduled, reason: Unschedulable, message: full}]`
	for _, test := range []struct{ status, event, want string }{
		{unschedulable, "FailedScheduling", "15s false no node will take it: full"},
		{unschedulable, "TriggeredScaleUp", "5m0s false no node will take it: full"},
		{`containerStatuses: [{image: a, state: {waiting: {reason: ImagePullBackOff, message: denied}}}]`, "", "15s false image a: denied"},
		{`initContainerStatuses: [{image: a, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]`, "", "0s false image a ended with status 137: OOMKilled"},
		{`initContainerStatuses: [{image: a, state: {terminated: {exitCode: 0}}}]`, "Pulling", "5m0s false the Pod is not ready after 5m0s: said"},
		{`{phase: Failed, reason: Evicted, message: low on disk}`, "", "0s true the Pod was lost: Evicted: low on disk"},
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte(test.status), &pod.Status); err != nil {
			t.Fatal(err)
		}
		o := whyNotReady(&pod, []corev1.Event{{Reason: test.event, Message: "said"}})
		if got := fmt.Sprint(o.timeout, errors.Is(o.cause, errLost), o.cause); got != test.want {
			t.Errorf("%s: got %q, want %q", test.status, got, test.want)
		}
	}
}
