package task

import (
	"github.com/zclconf/go-cty/cty"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice-run/sluice/hcl"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// ArgoNamespace reads the setting argocd_namespace, which may refer to `instance`. The function returns "" if it is unset for an instance.
func ArgoNamespace(s *hcl.Settings) func(instance string) (string, error) {
	const name, notANamespace = "argocd_namespace", "%q is not the name of a namespace."
	setting := hcl.Defer[string](s, name, map[string]cty.Type{"instance": cty.String})
	get := func(instance string) (namespace string, isValid bool, err error) {
		namespace, err = setting.Get(func() map[string]cty.Value { return map[string]cty.Value{"instance": cty.StringVal(instance)} }, "")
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
