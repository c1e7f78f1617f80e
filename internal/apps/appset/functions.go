package appset

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/sluice-run/sluice/internal/model/finding"
)

// functions returns Argo CD's template functions, changed so that each either is deterministic on every machine or fails.
func functions() template.FuncMap {
	f := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(f, name)
	}
	f["normalize"], f["slugify"] = Normalize, slugify
	f["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	f["fromYaml"] = func(text string) (object, error) { return fromYAML(text, object{}) }
	f["fromYamlArray"] = func(text string) ([]any, error) { return fromYAML(text, []any{}) }
	removeRandomness(f)
	makeTimeDeterministic(f)
	limitSizes(f)
	return f
}

func fromYAML[T any](text string, value T) (T, error) {
	if err := unmarshalYAML(text, &value); err != nil {
		return value, errors.New(err.Error())
	}
	return value, nil
}

func unstableError(function string) error {
	return finding.Errorf(ruleUnstable, "%s returns a different value on every run", function).
		Fix("Derive the value from the parameters, for example with sha256sum.")
}

func removeRandomness(f template.FuncMap) {
	for _, name := range []string{
		"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "shuffle", "uuidv4", "encryptAES", "bcrypt", "htpasswd",
		"genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
		"now", "ago",
	} {
		f[name] = func(...any) (string, error) { return "", unstableError(name) }
	}
	// Sprig returns keys and values in random order, so sorted order is equally valid.
	f["keys"] = func(dicts ...object) []string {
		keys := []string{}
		for _, dict := range dicts {
			keys = append(keys, sortedKeys(dict)...)
		}
		return keys
	}
	f["values"] = func(dict object) []any {
		values := []any{}
		for _, key := range sortedKeys(dict) {
			values = append(values, dict[key])
		}
		return values
	}
}

// makeTimeDeterministic uses UTC as the local zone, as Argo CD's image does, and fails where Sprig would read the clock.
func makeTimeDeterministic(f template.FuncMap) {
	format, _ := f["dateInZone"].(func(string, any, string) string)
	inZone := func(layout string, date any, zone string) (string, error) {
		if zone == "Local" {
			zone = "UTC"
		}
		switch date.(type) {
		case time.Time, int, int32, int64:
			return format(layout, date, zone), nil
		}
		return "", unstableError("a date function that is given no date")
	}
	f["dateInZone"], f["date_in_zone"] = inZone, inZone
	f["date"] = func(layout string, date any) (string, error) { return inZone(layout, date, "UTC") }
	f["htmlDate"] = func(date any) (string, error) { return inZone(time.DateOnly, date, "UTC") }
	f["htmlDateInZone"] = func(date any, zone string) (string, error) { return inZone(time.DateOnly, date, zone) }
	f["mustToDate"] = func(layout, text string) (time.Time, error) { return time.ParseInLocation(layout, text, time.UTC) }
	f["toDate"] = func(layout, text string) time.Time {
		date, _ := time.ParseInLocation(layout, text, time.UTC)
		return date
	}
	round, _ := f["durationRound"].(func(any) string)
	f["durationRound"] = func(duration any) (string, error) {
		if _, isDate := duration.(time.Time); isDate {
			return "", unstableError("durationRound of a date")
		}
		return round(duration), nil
	}
}

// limitSizes makes functions such as repeat and until fail before they allocate a huge result.
func limitSizes(f template.FuncMap) {
	f["repeat"] = func(count int, text string) (string, error) {
		return buildIfSmall(float64(count)*float64(len(text)), func() string { return strings.Repeat(text, count) })
	}
	for _, name := range []string{"indent", "nindent"} {
		indent, _ := f[name].(func(int, string) string)
		f[name] = func(width int, text string) (string, error) {
			return buildIfSmall(float64(width)*float64(1+strings.Count(text, "\n")), func() string { return indent(width, text) })
		}
	}
	until, _ := f["until"].(func(int) []int)
	f["until"] = func(count int) ([]int, error) {
		return buildIfSmall(span(0, count, 1), func() []int { return until(count) })
	}
	untilStep, _ := f["untilStep"].(func(int, int, int) []int)
	f["untilStep"] = func(start, stop, step int) ([]int, error) {
		return buildIfSmall(span(start, stop, step), func() []int { return untilStep(start, stop, step) })
	}
	seq, _ := f["seq"].(func(...int) string)
	f["seq"] = func(bounds ...int) (string, error) {
		size := 0.0
		switch len(bounds) {
		case 1:
			size = span(0, bounds[0], 1)
		case 2:
			size = span(bounds[0], bounds[1], 1)
		case 3:
			size = span(bounds[0], bounds[2], bounds[1])
		}
		return buildIfSmall(size, func() string { return seq(bounds...) })
	}
}

func span(start, stop, step int) float64 {
	return math.Abs(float64(stop)-float64(start)) / max(1, math.Abs(float64(step)))
}

func buildIfSmall[T any](size float64, build func() T) (none T, err error) {
	if size > maxTemplateBytes {
		return none, templateTooLarge()
	}
	return build(), nil
}

var (
	notInName = regexp.MustCompile(`[^-a-z0-9.]`)
	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
)

// Normalize turns any text into a valid object name, like Argo CD's template function of that name.
func Normalize(name string) string {
	name = notInName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), 253)], "-.")
}

// slugify takes the arguments [length [smart]] text. It doesn't use Argo CD's library, which keeps its settings in global variables and
// has little left to do once the text is normalised.
func slugify(args ...any) (string, error) {
	length, smart, text, ok := 50, true, "", true
	for i, arg := range args {
		switch i {
		case len(args) - 1:
			text, ok = arg.(string)
		case 0:
			length, ok = arg.(int)
		case 1:
			smart, ok = arg.(bool)
		}
		if !ok || length < 0 && !smart {
			return "", fmt.Errorf("argument %d is invalid: the usage is slugify [length [smart]] text", i+1)
		}
	}
	if text = Normalize(text); !smart {
		text = text[:min(len(text), length)]
	}
	text = strings.Trim(notInSlug.ReplaceAllString(text, "-"), "-")
	if length <= 0 || len(text) <= length {
		return text, nil
	}
	if end := strings.LastIndexByte(text[:length+1], '-'); end >= 0 {
		length = end
	}
	return text[:length], nil
}
