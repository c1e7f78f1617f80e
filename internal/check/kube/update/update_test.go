package update

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice-run/sluice/internal/model/argoversion"
	"github.com/sluice-run/sluice/internal/model/change"
	"github.com/sluice-run/sluice/internal/model/manifest"
)

// The tests in the folder above compare the rules of each kind with a real API server. These cover what depends on Argo CD or on a version.

func parse(t *testing.T, text string) *manifest.Document {
	t.Helper()
	if text == "" {
		return nil
	}
	parsed, err := manifest.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Documents[0]
}

func object(apiVersion, kind, annotations, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: one, annotations: {%s}}, %s}", apiVersion, kind, annotations, rest)
}

func job(annotations, image string) string {
	return object("batch/v1", "Job", annotations, "spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "+image+"}]}}}")
}

func statefulSet(image, size, more string) string {
	return object("apps/v1", "StatefulSet", "", "spec: {selector: {matchLabels: {a: b}}, template: {spec: {containers: [{name: main, image: "+image+"}]}},"+
		" volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: "+size+"}}}}], "+more+"}")
}

func binding(role string) string {
	return object("rbac.authorization.k8s.io/v1", "RoleBinding", "", "roleRef: {kind: Role, name: "+role+"}")
}

func configMap(annotations string, size int) string {
	return object("v1", "ConfigMap", annotations, "data: {a: "+strings.Repeat("x", size)+"}")
}

func definition(annotations, scope string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", annotations, "spec: {scope: "+scope+"}")
}

func rollout(replicas, image string) string {
	return object("argoproj.io/v1alpha1", "Rollout", "", "spec: {replicas: "+replicas+", template: {spec: {containers: [{name: main, image: "+image+"}]}}}")
}

func TestPredict(t *testing.T) {
	const (
		hook         = "argocd.argoproj.io/hook: PreSync"
		keptHook     = hook + ", argocd.argoproj.io/hook-delete-policy: HookFailed"
		force        = syncOptionsKey + ": Force=true"
		forceReplace = syncOptionsKey + ": 'Force=true, Replace=true'"
		respect      = "RespectIgnoreDifferences=true"
		claims       = `[{"group": "apps", "kind": "StatefulSet", "jsonPointers": ["/spec/volumeClaimTemplates"]}]`
		large        = 300_000
	)
	small, big := statefulSet("a", "1Gi", ""), statefulSet("a", "2Gi", "")
	for _, c := range []struct {
		name, before, after, option, ignore, argoCD, kube string
		want                                              change.Action
	}{
		{name: "new", after: job("", "a"), want: change.Create},
		{name: "undecodable", before: job("", "a"), after: job("", "[]"), want: change.Update},
		{name: "repeated variable", before: job("", "a, env: [{name: A}, {name: B}, {name: A}]"), after: job("", "b, env: [{name: B}, {name: A}]"), want: change.Refused},
		{name: "another API version", before: strings.Replace(binding("a"), "/v1", "/v1beta1", 1), after: binding("b"), want: change.Update},

		{name: "hook", before: job(hook, "a"), after: job(hook, "b"), want: change.Replace},
		{name: "Helm hook", before: job("", "a"), after: job("helm.sh/hook: 'test, pre-upgrade'", "b"), want: change.Replace},
		{name: "hook with both policies", before: job("", "a"), after: job(keptHook+", helm.sh/hook-delete-policy: before-hook-creation", "b"), want: change.Replace},
		{name: "hook that may be gone", before: job(keptHook, "a"), after: job(keptHook, "b"), want: change.Update},
		{name: "former hook", before: job(hook, "a"), after: job("", "b"), want: change.Update},
		{name: "becomes a hook that is kept", before: job("", "a"), after: job(keptHook, "b"), want: change.Refused},
		{name: "skipped", before: job("", "a"), after: job("argocd.argoproj.io/hook: Skip", "b"), want: change.Update},
		{name: "Helm test", before: job("", "a"), after: job("helm.sh/hook: test", "b"), want: change.Update},
		{name: "crd-install is no hook", before: definition("helm.sh/hook: crd-install", "Cluster"), after: definition("helm.sh/hook: crd-install", "Namespaced"), want: change.Refused},

		{name: "Force is no option of an Application", before: job("", "a"), after: job("", "b"), option: optionForce, want: change.Refused},
		{name: "Force with the Application's Replace", before: configMap("", 1), after: configMap(force, 2), option: optionReplace, want: change.Replace},
		{name: "live Force", before: job(forceReplace, "a"), after: job("", "b"), want: change.Replace},
		{name: "live Force before 3.3", before: job(forceReplace, "a"), after: job("", "b"), argoCD: "3.2", want: change.Refused},
		{name: "a definition is spared", before: definition("", "Cluster"), after: definition(forceReplace, "Namespaced"), want: change.Refused},
		{name: "but not by Force alone", before: definition("", "Cluster"), after: definition(force, "Namespaced"), want: change.Replace},
		{name: "Force with server-side apply", before: configMap("", 1), after: configMap(force, 2), option: optionServerSide, want: change.Refused},
		{name: "that Force taken back", before: configMap(force, 1), after: configMap("", 1), option: optionServerSide, want: change.Update},

		{name: "binding, server-side, 3.4", before: binding("a"), after: binding("b"), option: optionServerSide, want: change.Replace},
		{name: "binding, server-side, 3.5", before: binding("a"), after: binding("b"), option: optionServerSide, argoCD: "3.5", want: change.Refused},
		{name: "binding, Replace, 3.3", before: binding("a"), after: binding("b"), option: optionReplace, argoCD: "3.3", want: change.Replace},
		{name: "binding, Replace, 3.4", before: binding("a"), after: binding("b"), option: optionReplace, want: change.Refused},

		{name: "new and large", after: configMap("", large), want: change.Refused},
		{name: "large, server-side", after: configMap("", large), option: optionServerSide, want: change.Create},
		{name: "large, opted out", after: configMap(syncOptionsKey+": ServerSideApply=false", large), option: optionServerSide, want: change.Refused},
		{name: "large with Force", before: configMap("", 1), after: configMap(force, large), want: change.Refused},
		{name: "large already", before: configMap("", large), after: configMap("", large+1), want: change.Update},

		{name: "ignored but sent", before: small, after: big, ignore: claims, want: change.Refused},
		{name: "ignored and kept", before: small, after: big, ignore: claims, option: respect, want: change.Update},
		{name: "kept beside a new image", before: small, after: statefulSet("b", "2Gi", ""), ignore: claims, option: respect, want: change.Restart},
		{name: "kept beside another refusal", before: small, after: statefulSet("a", "2Gi", "serviceName: x"), ignore: claims, option: respect, want: change.Refused},
		{name: "kept by jq", before: small, after: big, option: respect, want: change.Update,
			ignore: `[{"group": "*", "kind": "*", "namespace": "shop", "jqPathExpressions": [".nothing[]", ".spec.volumeClaimTemplates[]?.spec.resources"]}]`},
		{name: "image kept", before: small, after: statefulSet("b", "1Gi", ""), option: respect, want: change.Update,
			ignore: `[{"group": "apps", "kind": "*", "jqPathExpressions": [".spec.template.spec.containers[] | select(.name == \"main\") | .image"]}]`},
		{name: "rule for another object", before: small, after: big, ignore: strings.Replace(claims, `"kind"`, `"name": "two", "kind"`, 1), option: respect, want: change.Refused},
		{name: "broken jq", before: small, after: big, ignore: `[{"group": "*", "kind": "*", "jqPathExpressions": ["("]}]`, option: respect, want: change.Update},
		{name: "another manager's fields", before: small, after: big, ignore: `[{"group": "*", "kind": "*", "managedFieldsManagers": ["helm"]}]`, option: respect, want: change.Update},
		{name: "never out of sync", before: small, after: big, ignore: claims, option: "ApplyOutOfSyncOnly=true", want: change.Update},
		{name: "out of sync", before: small, after: statefulSet("b", "2Gi", ""), ignore: claims, option: "ApplyOutOfSyncOnly=true", want: change.Refused},

		{name: "history on 1.31", before: small, after: statefulSet("a", "1Gi", "revisionHistoryLimit: 1"), kube: "1.31.4", want: change.Refused},
		{name: "gated field on 1.32", before: job("", "a"), after: job("", "a, resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]"), kube: "v1.32.1-eks", want: change.Update},
		{name: "gated field on 1.33", before: job("", "a"), after: job("", "a, resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]"), kube: "1.33", want: change.Refused},

		{name: "Rollout's image", before: rollout("1", "a"), after: rollout("1", "b"), want: change.Restart},
		{name: "Rollout's replicas", before: rollout("1", "a"), after: rollout("2", "a"), want: change.Update},
	} {
		version, err := argoversion.Parse(cmp.Or(c.argoCD, "3.4"))
		if err != nil {
			t.Fatal(err)
		}
		sync := Sync{Policy: `{"syncOptions": ["` + c.option + `"]}`, IgnoreDifferences: c.ignore, Namespace: "shop", ArgoCD: version, KubeVersion: c.kube}
		got := new(Predictor).Predict(parse(t, c.before), parse(t, c.after), sync, func() *manifest.Document { return nil })
		if got.Action != c.want {
			t.Errorf("%s: got %+v, want %s", c.name, got, c.want)
		}
	}
}

func TestNeedsContent(t *testing.T) {
	plain := configMap("", 1)
	deployment := func(annotations, spec string) string {
		return object("apps/v1", "Deployment", annotations, "spec: {"+spec+"}")
	}
	for _, c := range []struct {
		before, after string
		want          bool
	}{
		{plain, configMap("", 2), false},
		{object("v1", "ServiceAccount", "", ""), object("v1", "ServiceAccount", "a: b", ""), false},
		{object("v1", "ConfigMap", "", "immutable: true"), plain, true},
		{plain, configMap("helm.sh/hook: pre-install", 1), true},
		{configMap(syncOptionsKey+": 'Force=true,Replace=true'", 1), plain, true},
		{plain, configMap("", 300_000), true},
		{job("", "a"), job("", "b"), true},
		{rollout("1", "a"), rollout("1", "b"), true},
		{deployment("", "replicas: 1, template: {a: b}"), deployment("a: b", "replicas: 2, template: {a: b}"), false},
		{deployment("", "template: {a: b}"), deployment("", "template: {a: c}"), true},
		{deployment("", "replicas: 1, template: {replicas: 1}"), deployment("", "replicas: 1, template: {replicas: 2}"), true},
	} {
		before, after := parse(t, c.before), parse(t, c.after)
		if got := NeedsContent(schema.GroupKind{Group: after.Group(), Kind: after.Kind}, before.YAML, after.YAML); got != c.want {
			t.Errorf("%.200s to %.200s: got %v", c.before, c.after, got)
		}
	}
}

// Waivers match these messages, so they must not change.
func TestMessages(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{job("", "a:1"), job("", "a:2"), "the API server will refuse this update: Job spec.template.spec.containers[0].image can't be changed"},
		{statefulSet("a", "1Gi", ""), statefulSet("a", "2Gi", ""),
			"the API server will refuse this update: StatefulSet spec.volumeClaimTemplates[0].spec.resources.requests can't be changed"},
		{statefulSet("a", "1Gi", ""), statefulSet("a", "1Gi", "updateStrategy: {type: OnDelete}"),
			"the API server will refuse this update: StatefulSet spec.updateStrategy.rollingUpdate stays in the live object as a default, and cannot be set when type is OnDelete"},
		{"", configMap("", 300_000), "the API server will refuse this ConfigMap: client-side apply copies it into metadata.annotations, which may hold only 256 KiB"},
	} {
		got := new(Predictor).Predict(parse(t, c.before), parse(t, c.after), Sync{}, nil)
		if len(got.Findings) != 1 || got.Findings[0].Message != c.want {
			t.Errorf("got %+v, want %q", got.Findings, c.want)
		}
	}
}
