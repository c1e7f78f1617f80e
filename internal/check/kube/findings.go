package kube

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/check/kube/rules"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
)

// The rule ids of the findings that Check returns.
const (
	RuleUnknownField  = "schema-unknown-field"
	RuleWrongType     = "schema-wrong-type"
	RuleRequired      = "schema-required"
	RuleInvalidValue  = "schema-invalid-value"
	RuleFailsLater    = "schema-fails-later"
	RuleUnknownAPI    = "api-unknown"
	RuleRemovedAPI    = "api-removed"
	RuleDeprecatedAPI = "api-deprecated"
)

// findings converts the recorded errors to findings, in a fixed order. fields is Result.Fields.
func (r *objectCheck) findings() (found []finding.Finding, fields map[string]Field) {
	if len(r.apiFindings)+len(r.unknown)+len(r.errs) == 0 {
		return nil, nil
	}
	fields = map[string]Field{}
	secretKeys, secrets := secret.KeysIn(r.object), secret.InValues(r.object)
	for _, f := range r.apiFindings {
		fields[f.Message] = Field{Path: "apiVersion"}
		found = append(found, r.downgrade(f, ""))
	}
	// A field that is missing because it was misspelt is one mistake, not two.
	misspelled := map[string]bool{}
	for _, unknown := range r.unknown {
		f := finding.Errorf(RuleUnknownField, "%s has no field %s", r.gvk.Kind, secretKeys.Hide(unknown.Path)).Fix("Remove the field, or check its indentation.")
		if near := suggest.Nearest(unknown.Name, unknown.Known); near != "" {
			misspelled[strings.TrimSuffix(unknown.Path, unknown.Name)+near] = true
			f = f.Fix("Did you mean %q?", near)
		}
		fields[f.Message] = Field{Path: unknown.Path}
		found = append(found, r.downgrade(f, unknown.Path))
	}
	opaque := map[string]bool{}
	for _, err := range r.errs {
		opaque[err.Field] = opaque[err.Field] || err.Type == field.ErrorTypeTypeInvalid && opaqueType.MatchString(cleanDetail(err))
	}
	for _, err := range r.errs {
		if err.Type == field.ErrorTypeRequired && misspelled[err.Field] {
			continue
		}
		f := describe(r.gvk.Kind, withoutSecrets(*err, secretKeys, secrets))
		if err.Type != field.ErrorTypeTypeInvalid && r.gvk.Group == "apps" && rules.FailsLater(r.gvk.Kind, err.Field, r.minor) {
			f.Rule, f.Severity = RuleFailsLater, finding.Warning
			f = f.Fix("%s The API server would accept the StatefulSet, but none of its pods could start.", f.Remedy)
		}
		fields[f.Message] = Field{Path: err.Field, HasBadValue: err.Type != field.ErrorTypeRequired && !strings.HasPrefix(err.Detail, "not a valid key") && !opaque[err.Field]}
		found = append(found, r.downgrade(f, err.Field))
	}
	slices.SortFunc(found, func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(a.Message, b.Message), cmp.Compare(a.Rule, b.Rule))
	})
	// The schema and a rule may both report the same mistake.
	return slices.Compact(found), fields
}

// opaqueType matches the error of a field that takes a list, a map or bytes. What was written in their place may hold anything.
var opaqueType = regexp.MustCompile(`\b(list|map|array|object|base64|byte|password)\b`)

// withoutSecrets masks an object's secrets in an error. They may be in a key, be an enum's value, or be quoted by a CEL rule's message.
func withoutSecrets(err field.Error, keys secret.Keys, secrets []string) *field.Error {
	value, _ := err.BadValue.(string)
	if slices.Contains(secrets, value) && err.Type == field.ErrorTypeNotSupported {
		err.BadValue = redact.Mask
	} else if err.Type != field.ErrorTypeNotSupported && err.Type != field.ErrorTypeTypeInvalid {
		// A short value may be a word of the message by chance, and waivers match the message.
		const minLength = 8
		err.Detail = secret.Hide(err.Detail, slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return len(s) < minLength && s != value || !strings.Contains(err.Detail, s) }))
	}
	err.Field, err.Detail = keys.Hide(err.Field), keys.Hide(err.Detail)
	return &err
}

// downgrade turns an error into a warning if the schema may be outdated. Errors in metadata stay, since no schema can allow them.
func (r *objectCheck) downgrade(f finding.Finding, path string) finding.Finding {
	if r.mayBeOutdated && f.Severity == finding.Error && path != "metadata" && !strings.HasPrefix(path, "metadata.") {
		f.Severity = finding.Warning
		f.Remedy += " A run without --app makes this an error, unless another Application renders a schema that allows it."
	}
	return f
}

// describe omits the invalid value, unless the field is an enum. The value may be secret, or contain the Application's name, which would
// stop identical findings from being grouped.
func describe(kind string, err *field.Error) finding.Finding {
	subject := kind
	if err.Field != "" && err.Field != "<nil>" {
		subject += " " + err.Field
	}
	detail := cleanDetail(err)
	switch err.Type {
	case field.ErrorTypeRequired:
		return finding.Errorf(RuleRequired, "%s", join(subject+" is required", detail)).Fix("Set the field in the template or in its values.")
	case field.ErrorTypeTypeInvalid:
		remedy := "Correct the value."
		if strings.HasPrefix(detail, "must be a string, not a") || strings.HasPrefix(detail, "must be of type string") {
			remedy = "Quote the value if it is meant as text; in a template, add `| quote`."
		}
		return finding.Errorf(RuleWrongType, "%s", join(subject, detail)).Fix("%s", remedy)
	case field.ErrorTypeNotSupported:
		if value, ok := err.BadValue.(string); ok {
			detail = join(fmt.Sprintf("%.64q is not allowed", value), detail)
		}
	case field.ErrorTypeDuplicate:
		return finding.Errorf(RuleInvalidValue, "%s", join(subject+" repeats an earlier entry", detail)).Fix("Remove or change one of the two.")
	}
	return finding.Errorf(RuleInvalidValue, "%s", join(subject, cmp.Or(detail, strings.ToLower(err.Type.String())))).
		Fix("Correct the value in the template or in its values.")
}

// Kubernetes' messages repeat the path and spell out regular expressions.
var boilerplate = regexp.MustCompile(`^\S* ?in body |,? *regex used for validation is '.*'`)

// A message about a type ends in the type that was found, but one about a format ends in the value, which must be removed.
var quotedValue = regexp.MustCompile(`(?s)^(must be of type [\w,-]+): "(.*)"$`)

func cleanDetail(err *field.Error) string {
	detail := boilerplate.ReplaceAllString(err.Detail, "")
	if match := quotedValue.FindStringSubmatch(detail); match != nil {
		if slices.Contains([]string{"array", "boolean", "integer", "null", "number", "object", "string"}, match[2]) {
			return match[1] + ", not " + match[2]
		}
		return match[1]
	}
	return detail
}

func join(subject, detail string) string {
	if detail == "" {
		return subject
	}
	return subject + ": " + detail
}
