package task

import (
	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// InstanceType declares `instance` for a setting that may differ between Argo CD instances.
func InstanceType() map[string]cty.Type { return map[string]cty.Type{"instance": cty.String} }

// InstanceValue binds `instance` in such a setting.
func InstanceValue(name string) func() map[string]cty.Value {
	return func() map[string]cty.Value { return map[string]cty.Value{"instance": cty.StringVal(name)} }
}

// ArgoNamespace reads the setting argocd_namespace, which may refer to `instance`. The function returns "" if it is unset for an instance.
func ArgoNamespace(s *hcl.Settings) func(instance string) (string, error) {
	const name, notANamespace = "argocd_namespace", "%q is not the name of a namespace."
	setting := hcl.Defer[string](s, name, InstanceType())
	get := func(instance string) (namespace string, isValid bool, err error) {
		namespace, err = setting.Get(InstanceValue(instance), "")
		return namespace, namespace == "" || len(validation.IsDNS1123Label(namespace)) == 0, err
	}
	if namespace, isValid, _ := get("any"); !isValid {
		s.Invalid(name, notANamespace, namespace)
	}
	return func(instance string) (string, error) {
		namespace, isValid, err := get(instance)
		if !isValid {
			return "", finding.Errorf("config-invalid", `Invalid "`+name+`": `+notANamespace, namespace).At(s.Position(name))
		}
		return namespace, err
	}
}
