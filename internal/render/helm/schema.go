package helm

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/base/keypath"
	"github.com/sluice-run/sluice/internal/base/memo"
	"github.com/sluice-run/sluice/internal/base/redact"
	"github.com/sluice-run/sluice/internal/base/suggest"
	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/secret"
	"github.com/sluice-run/sluice/internal/model/yamlfile"
)

const (
	ruleValuesSchema = "values-schema"
	schemaFile       = "values.schema.json"
	failsSchema      = "fails the chart's schema: "
)

// valuesSchema is a compiled values.schema.json. It is cached, because Helm would compile it again for every render.
type valuesSchema struct {
	compiled *jsonschema.Schema
	document any
}

// schemaCache is keyed by the text of the schema.
type schemaCache = memo.Map[string, *valuesSchema]

func compileSchema(text []byte) (*valuesSchema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(offlineLoader{})
	const address = "file:///" + schemaFile
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(address)
	return &valuesSchema{compiled, document}, err
}

// offlineLoader rejects the $refs that Helm would download or read from disk.
type offlineLoader struct{}

func (offlineLoader) Load(address string) (any, error) {
	if strings.HasPrefix(address, "urn:") {
		return true, nil // As in Helm, a URN accepts anything.
	}
	return nil, errors.New("a $ref to another file or URL is not supported")
}

// checkSchemas does what chartutil.ValidateAgainstSchema does, and also finds the line that causes each violation. prefix is the key path
// of c's values.
func (j *job) checkSchemas(c *chart.Chart, values map[string]any, prefix []string) (findings []finding.Finding) {
	if info := j.chart.chartInfo(c); info.schema != nil {
		schema, err := info.schema()
		if err != nil {
			return []finding.Finding{finding.Errorf(ruleChart, "the values schema can't be used: %v", err).At(path.Join(info.dir, schemaFile), 0).
				Fix("Correct it, copy what it refers to into its $defs, or set skip_schema_validation.")}
		}
		if failure, ok := errors.AsType[*jsonschema.ValidationError](schema.compiled.Validate(values)); ok {
			secretKeys := secret.KeysIn(values)
			for _, v := range schema.violations(failure) {
				v.secretKeys = secretKeys
				if !j.Encryption.isPlaceholder(v, prefix) {
					findings = append(findings, j.locate(v, c, prefix))
				}
			}
		}
	}
	for _, subchart := range c.Dependencies() {
		if own, ok := values[subchart.Name()].(map[string]any); ok {
			findings = append(findings, j.checkSchemas(subchart, own, append(slices.Clip(prefix), subchart.Name()))...)
		}
	}
	return findings
}

type violation struct {
	key           []string
	problem, hint string
	secretKeys    secret.Keys
}

func (s *valuesSchema) violations(failure *jsonschema.ValidationError) (found []violation) {
	at := slices.Clip(failure.InstanceLocation)
	switch k := failure.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		for _, name := range k.Properties {
			found = append(found, violation{key: append(at, name), problem: "is not a key that the chart's schema allows", hint: suggest.Hint(name, s.properties(failure.SchemaURL))})
		}
	case *kind.Required:
		for _, name := range k.Missing {
			found = append(found, violation{key: append(at, name), problem: "is required by the chart's schema"})
		}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range failure.Causes {
			found = append(found, s.violations(cause)...)
		}
	}
	if len(found) == 0 {
		return []violation{{key: at, problem: failsSchema + describe(failure)}}
	}
	return found
}

// describe never quotes a string value, which may be a password, nor a number that is named like one.
func describe(failure *jsonschema.ValidationError) string {
	switch k := failure.ErrorKind.(type) {
	case *kind.Pattern:
		return "it must match " + k.Want
	case *kind.Format:
		return "it must be a valid " + k.Want
	case *kind.Minimum, *kind.Maximum, *kind.ExclusiveMinimum, *kind.ExclusiveMaximum, *kind.MultipleOf:
		if at := failure.InstanceLocation; len(at) > 0 && redact.IsSecretKey(at[len(at)-1]) {
			return "it is not a number that the schema allows"
		}
	}
	var causes []string
	for _, cause := range failure.Causes {
		text := describe(cause)
		if deeper := cause.InstanceLocation[min(len(failure.InstanceLocation), len(cause.InstanceLocation)):]; len(deeper) > 0 {
			text = strings.Join(deeper, ".") + ": " + text
		}
		causes = append(causes, text)
	}
	if len(causes) == 0 {
		return failure.ErrorKind.LocalizedString(message.NewPrinter(language.English))
	}
	slices.Sort(causes)
	return strings.Join(slices.Compact(causes), "; or ")
}

// properties lists the keys that the subschema at address names.
func (s *valuesSchema) properties(address string) []string {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil
	}
	steps := strings.Split(parsed.Fragment+"/properties", "/")[1:]
	for i, step := range steps {
		steps[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
	}
	properties, _ := keypath.At(s.document, steps).(map[string]any)
	return slices.Collect(maps.Keys(properties))
}

// locate returns a finding that points at the layer that set the key, or else at c's default values.
func (j *job) locate(v violation, c *chart.Chart, prefix []string) finding.Finding {
	key := slices.Concat(prefix, v.key)
	set := layerThatSets(j.layers, key)
	if len(v.key) > 0 && v.key[0] == "global" && layerThatSets(j.layers, v.key) != nil {
		// Helm copied the value from the top-level global, overriding the subchart's own.
		key, set = v.key, layerThatSets(j.layers, v.key)
	}
	name := cmp.Or(strings.Join(key, "."), "the top level")
	f := finding.Errorf(ruleValuesSchema, "%s", v.secretKeys.Hide(name+" "+v.problem)).Fix("Correct the value.%s", v.hint)
	switch {
	case set == nil:
		line := yamlfile.RootNode(rawFile(c, "values.yaml")).At(v.key...).Line()
		if line == 0 {
			return f.At(path.Join(j.chart.chartInfo(c).dir, schemaFile), 0).Fix("Set it in one of the values layers.")
		}
		return f.At(path.Join(j.chart.chartInfo(c).dir, "values.yaml"), line).Fix("Override the default in one of the values layers.")
	case set.isParameters:
		f.Message = "the parameter " + f.Message
		return f.At(path.Join(j.chart.chartInfo(c).dir, schemaFile), 0)
	case set.path == "" && slices.Index(j.layers, set) < len(j.Layers):
		// The value is set where the Application is declared, and only the caller knows that file.
		return f
	case set.path == "":
		reported := f.At(path.Join(j.chart.chartInfo(c).dir, schemaFile), 0).
			Fix("Correct it in the Application's source.%s If the cascade task injects it, set injected_values = {} to turn that off.", v.hint)
		reported.Message = "the inline or injected value " + f.Message
		j.inlineErrors = append(j.inlineErrors, InlineError{key, reported, f})
		return reported
	}
	return f.At(set.path, set.line(key...))
}
