package appset

import (
	"fmt"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// validate separates the valid Applications from those that Argo CD would skip or Kubernetes would reject.
func (x *expansion) validate(apps []generated) (result Result) {
	counts := map[string]int{}
	for _, app := range apps {
		counts[app.Name]++
	}
	for _, app := range apps {
		count := counts[app.Name]
		if count == 0 {
			continue
		}
		counts[app.Name] = 0

		cause, remedy := x.skipReason(app, count)
		if cause == "" {
			cause, remedy = rejectReason(app.Metadata), "Correct the template. To turn any text into a valid name, use the normalize function or a parameter such as nameNormalized."
			result.BlocksRemovals = result.BlocksRemovals || cause != ""
		}
		if cause == "" {
			result.Applications = append(result.Applications, app.Application)
			continue
		}
		result.Invalid = append(result.Invalid, Invalid{app.Application, finding.Errorf(ruleApplication, "%s", cause).Fix("%s", remedy).About("Application/" + app.Name)})
	}
	return result
}

func (x *expansion) skipReason(app generated, sameName int) (cause, remedy string) {
	if sameName > 1 {
		cause, remedy = "the ApplicationSet generates several Applications of one name", "Put every parameter that tells them apart into the template's name."
		if x.Version.AtLeast(3, 2) {
			return cause, remedy
		}
		x.warn(finding.Warningf(ruleApplication, "%s, and only the first counts", cause).Fix("%s", remedy).About("Application/" + app.Name))
	}
	if !x.hasProject(app.Spec.Project) {
		return fmt.Sprintf("there is no project %q", app.Spec.Project), "Correct the template's project, or add the AppProject."
	}
	if _, err := x.Clusters.Find(app.Spec.Destination, x.Version); err != nil {
		return err.Error(), "Give the name or the server of one cluster that Argo CD knows."
	}
	return "", ""
}

func (x *expansion) hasProject(name string) bool {
	return name == "default" || slices.Contains(x.Projects, name) || name != "" && len(x.Projects) == 0
}

// rejectReason returns the first reason that an API server would reject the metadata, or "" if it is valid.
func rejectReason(m metadata) string {
	if len(validation.IsDNS1123Subdomain(m.Name)) > 0 {
		return "Kubernetes refuses the generated name: it takes up to 253 lower-case letters, digits, - and ., with a letter or digit at each end"
	}
	var reasons []string
	for _, fault := range slices.Concat(
		metavalidation.ValidateLabels(m.Labels, field.NewPath("labels")),
		apivalidation.ValidateAnnotations(m.Annotations, field.NewPath("annotations")),
		apivalidation.ValidateFinalizers(m.Finalizers, field.NewPath("finalizers")),
	) {
		text, _, _ := strings.Cut(fault.Error(), " (e.g. ")
		reasons = append(reasons, "Kubernetes refuses the generated "+text)
	}
	if len(reasons) == 0 {
		return ""
	}
	return slices.Min(reasons)
}
