package helm

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/sluice-run/sluice/internal/base/memo"
)

// instability is the reason why a template function may return different results in different renders.
type instability int

const (
	stable instability = iota
	random
	clock
	unordered
	clusterLookup
)

func instabilityOf(function string) instability {
	switch function {
	case "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "shuffle", "uuidv4",
		"genPrivateKey", "genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
		"encryptAES", "bcrypt", "htpasswd":
		return random
	case "now", "ago", "date", "dateInZone", "date_in_zone", "htmlDate", "htmlDateInZone":
		return clock
	case "keys", "values":
		return unordered
	case "lookup":
		return clusterLookup
	}
	return stable
}

// Site is a call of an unstable function.
type Site struct {
	Function, File string
	Line           int
	// Offset distinguishes two calls on one line.
	Offset int
}

// probe replaces the unstable functions in one Application's renders. The first render records which calls run and what they return. Later
// renders replay those results, except at the sites being varied, so any change in the output comes from those sites.
type probe struct {
	cluster   *cluster
	functions map[string]any
	// cachedKeys holds results of the slow functions that generate keys and hashes. They are only compared, never published.
	cachedKeys *memo.Map[string, []reflect.Value]
	now        time.Time
	reached    []Site
	// replacedCall is true if the probe replaced a function other than lookup.
	replacedCall bool
	results      map[Site][][]reflect.Value

	// placeholders, if not nil, supplies fixed results instead of random ones.
	placeholders *placeholders
	// varied lists the sites that return a different result in this render. It is nil in the first render.
	varied []Site
	calls  map[Site]int
}

// clockShift changes every part of a date: year, month, day, weekday, hour, minute and second.
const clockShift = 400*24*time.Hour + 13*time.Hour + 31*time.Minute + 17*time.Second + 123456789

func (p *probe) vary(sites []Site) { p.varied, p.calls = sites, map[Site]int{} }

// markReached records that the call at a site ran, and returns true if its result must be varied in this render.
func (p *probe) markReached(site Site) bool {
	if p.varied == nil && !slices.Contains(p.reached, site) {
		p.reached = append(p.reached, site)
	}
	return slices.Contains(p.varied, site)
}

func (p *probe) function(site Site) any {
	p.replacedCall = p.replacedCall || instabilityOf(site.Function) != clusterLookup
	switch instabilityOf(site.Function) {
	case clusterLookup:
		return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			p.markReached(site)
			return p.cluster.lookUp(Query{apiVersion, kind, namespace, name})
		}
	case unordered:
		return p.sortedFunction(site)
	case clock:
		return p.clockFunction(site)
	}
	original := reflect.ValueOf(p.functions[site.Function])
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value { return p.callRandom(site, original, args) }).Interface()
}

func (p *probe) callRandom(site Site, original reflect.Value, args []reflect.Value) []reflect.Value {
	if p.placeholders != nil {
		return p.placeholders.answer(site.Function, original.Type(), args)
	}
	varied := p.markReached(site)
	if strings.HasPrefix(site.Function, "gen") || site.Function == "bcrypt" || site.Function == "htpasswd" {
		key := fmt.Sprint(site.Function, varied)
		if site.Function == "genPrivateKey" {
			key += args[0].String()
		}
		cached, _ := p.cachedKeys.Get(key, func() ([]reflect.Value, error) { return original.Call(args), nil })
		if len(cached) == 1 || cached[1].IsNil() {
			return cached
		}
	}
	if p.varied == nil {
		answer := original.Call(args)
		p.results[site] = append(p.results[site], answer)
		return answer
	}
	number := p.calls[site]
	if p.calls[site]++; number >= len(p.results[site]) {
		return original.Call(args)
	}
	first := p.results[site][number]
	if !varied {
		return first
	}
	if site.Function == "randInt" {
		// The far end of the range is the most likely to cross a threshold in the template.
		low, high, previous := args[0].Int(), args[1].Int()-1, first[0].Int()
		if previous-low > high-previous {
			high = low
		}
		return []reflect.Value{reflect.ValueOf(int(high))}
	}
	// A short random result may repeat by chance.
	const tries = 50
	answer := first
	for i := 0; i < tries && reflect.DeepEqual(answer[0].Interface(), first[0].Interface()); i++ {
		answer = original.Call(args)
	}
	return answer
}

func (p *probe) sortedFunction(site Site) any {
	keys := func(dicts ...map[string]any) []string {
		names := []string{}
		for _, dict := range dicts {
			sorted := slices.Sorted(maps.Keys(dict))
			if len(sorted) > 1 && p.markReached(site) {
				slices.Reverse(sorted)
			}
			names = append(names, sorted...)
		}
		return names
	}
	if site.Function == "keys" {
		return keys
	}
	return func(dict map[string]any) []any {
		values := []any{}
		for _, key := range keys(dict) {
			values = append(values, dict[key])
		}
		return values
	}
}

func (p *probe) clockFunction(site Site) any {
	now := func() time.Time {
		if p.markReached(site) {
			return p.now.Add(clockShift)
		}
		return p.now
	}
	// Sprig's date functions use the current time when their argument is not a time.
	orNow := func(date any) any {
		switch date.(type) {
		case time.Time, *time.Time, int64, int, int32:
			return date
		}
		return now()
	}
	switch original := p.functions[site.Function].(type) {
	case func(string, any, string) string:
		return func(layout string, date any, zone string) string { return original(layout, orNow(date), zone) }
	case func(string, any) string:
		return func(layout string, date any) string { return original(layout, orNow(date)) }
	case func(any, string) string:
		return func(date any, zone string) string { return original(orNow(date), zone) }
	case func(any) string:
		if site.Function == "htmlDate" {
			return func(date any) string { return original(orNow(date)) }
		}
		return func(date any) string {
			if p.placeholders != nil {
				return "0s"
			}
			elapsed, _ := time.ParseDuration(original(date)) // ago prints a Duration.
			return (elapsed + time.Until(now())).Round(time.Second).String()
		}
	}
	return now
}

// GetClientFor implements engine.ClientProvider. Rewritten calls go to the probe, and real lookups go to the cluster.
func (p *probe) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	if apiVersion != probeAPI {
		return p.cluster.GetClientFor(apiVersion, kind)
	}
	return probeClient{probe: p, function: kind}, false, nil
}

// probeClient implements only the two methods that lookup calls.
type probeClient struct {
	dynamic.NamespaceableResourceInterface
	probe    *probe
	function string
}

func (c probeClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	parts := strings.SplitN(name, ":", 3)
	if len(parts) < 3 || instabilityOf(c.function) == stable {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	site := Site{Function: c.function, File: parts[2]}
	site.Offset, _ = strconv.Atoi(parts[0])
	site.Line, _ = strconv.Atoi(parts[1])
	return &unstructured.Unstructured{Object: map[string]any{"function": c.probe.function(site)}}, nil
}

func (c probeClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
}

// placeholders replaces random functions with results that depend only on their arguments. That output is never published. It changes only
// when a real input changes, which shows whether a waived random field was edited.
type placeholders struct {
	// signed lists the certificates that each CA signs. The CA must be regenerated when any of them changes, since its key isn't kept.
	signed map[string][]string
	// recording is true while signed is being filled.
	recording bool
}

func (p *placeholders) answer(function string, signature reflect.Type, args []reflect.Value) []reflect.Value {
	var arguments []any
	for _, arg := range args {
		arguments = append(arguments, arg.Interface())
	}
	digest := func(parts ...any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts))) }
	text := digest(function, arguments)
	pem := func(body string) string { return "-----BEGIN STAND-IN-----\n" + body + "\n-----END STAND-IN-----\n" }

	results := make([]reflect.Value, signature.NumOut())
	for i := range results {
		results[i] = reflect.New(signature.Out(i)).Elem()
	}
	switch result := results[0]; {
	case result.Kind() == reflect.Struct:
		if ca := slices.IndexFunc(args, func(arg reflect.Value) bool { return arg.Kind() == reflect.Struct }); ca >= 0 && p.recording {
			signer := args[ca].FieldByName("Cert").String()
			p.signed[signer] = append(p.signed[signer], text)
		} else if ca < 0 && !p.recording {
			text = digest(text, p.signed[pem(text)])
		}
		result.FieldByName("Cert").SetString(pem(text))
		result.FieldByName("Key").SetString(pem("key " + text))
	case function == "randInt":
		result.SetInt(args[1].Int() - 1 - int64(text[0])%max(1, args[1].Int()-args[0].Int()))
	case function == "genPrivateKey":
		result.SetString(pem(text))
	case function == "randBytes":
		result.SetString(base64.StdEncoding.EncodeToString(make([]byte, args[0].Int())))
	case strings.HasPrefix(function, "rand"):
		result.SetString(strings.Repeat(map[string]string{"randNumeric": "7", "randAlpha": "q", "randAscii": "w", "randAlphaNum": "z"}[function], int(args[0].Int())))
	default:
		result.SetString("x" + text)
	}
	return results
}
