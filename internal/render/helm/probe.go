package helm

import (
	"context"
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

// instability is why a template function may answer differently from one render to the next.
type instability int

const (
	stable instability = iota
	random
	clock
	unordered
	live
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
		return live
	}
	return stable
}

// Site is a call of an unstable function.
type Site struct {
	Function, File string
	Line           int
	// Offset tells apart two calls on one line.
	Offset int
}

// probe answers the unstable calls of one Application's renders. In the first it records
// what is reached. In each later one it repeats those answers, except at
// the sites that it disturbs, so whatever differs in the output comes from them.
type probe struct {
	cluster   *cluster
	functions map[string]any
	// spareKeys are answers of the functions that make keys and hashes, which are slow. They are only ever compared, never published.
	spareKeys *memo.Map[string, []reflect.Value]
	now       time.Time
	reached   []Site
	// stoodIn is whether it took the place of a function other than lookup.
	stoodIn bool
	answers map[Site][][]reflect.Value

	// standIns, if set, answer in place of chance.
	standIns *standIns
	// disturbed is nil in the first render.
	disturbed []Site
	calls     map[Site]int
}

// later moves every part of a date: year, month, day, weekday, hour, minute and second.
const later = 400*24*time.Hour + 13*time.Hour + 31*time.Minute + 17*time.Second + 123456789

func (p *probe) disturb(sites []Site) { p.disturbed, p.calls = sites, map[Site]int{} }

// reach notes that a site's answer mattered, and reports whether it is to be disturbed.
func (p *probe) reach(site Site) bool {
	if p.disturbed == nil && !slices.Contains(p.reached, site) {
		p.reached = append(p.reached, site)
	}
	return slices.Contains(p.disturbed, site)
}

func (p *probe) function(site Site) any {
	p.stoodIn = p.stoodIn || instabilityOf(site.Function) != live
	switch instabilityOf(site.Function) {
	case live:
		return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			p.reach(site)
			return p.cluster.lookUp(Query{apiVersion, kind, namespace, name})
		}
	case unordered:
		return p.ordering(site)
	case clock:
		return p.timing(site)
	}
	genuine := reflect.ValueOf(p.functions[site.Function])
	return reflect.MakeFunc(genuine.Type(), func(args []reflect.Value) []reflect.Value { return p.draw(site, genuine, args) }).Interface()
}

func (p *probe) draw(site Site, genuine reflect.Value, args []reflect.Value) []reflect.Value {
	if p.standIns != nil {
		return p.standIns.answer(site.Function, genuine.Type(), args)
	}
	disturbed := p.reach(site)
	if strings.HasPrefix(site.Function, "gen") || site.Function == "bcrypt" || site.Function == "htpasswd" {
		key := fmt.Sprint(site.Function, disturbed)
		if site.Function == "genPrivateKey" {
			key += args[0].String()
		}
		spare, _ := p.spareKeys.Get(key, func() ([]reflect.Value, error) { return genuine.Call(args), nil })
		if len(spare) == 1 || spare[1].IsNil() {
			return spare
		}
	}
	if p.disturbed == nil {
		answer := genuine.Call(args)
		p.answers[site] = append(p.answers[site], answer)
		return answer
	}
	number := p.calls[site]
	if p.calls[site]++; number >= len(p.answers[site]) {
		return genuine.Call(args)
	}
	first := p.answers[site][number]
	if !disturbed {
		return first
	}
	if site.Function == "randInt" {
		// The far end of the range is the likeliest to cross a threshold.
		low, high, was := args[0].Int(), args[1].Int()-1, first[0].Int()
		if was-low > high-was {
			high = low
		}
		return []reflect.Value{reflect.ValueOf(int(high))}
	}
	// A short answer may come up twice.
	const tries = 50
	answer := first
	for i := 0; i < tries && reflect.DeepEqual(answer[0].Interface(), first[0].Interface()); i++ {
		answer = genuine.Call(args)
	}
	return answer
}

func (p *probe) ordering(site Site) any {
	keys := func(dicts ...map[string]any) []string {
		names := []string{}
		for _, dict := range dicts {
			sorted := slices.Sorted(maps.Keys(dict))
			if len(sorted) > 1 && p.reach(site) {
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

func (p *probe) timing(site Site) any {
	now := func() time.Time {
		if p.reach(site) {
			return p.now.Add(later)
		}
		return p.now
	}
	// Given anything but a time, the functions that format one format the present.
	orNow := func(date any) any {
		switch date.(type) {
		case time.Time, *time.Time, int64, int, int32:
			return date
		}
		return now()
	}
	switch genuine := p.functions[site.Function].(type) {
	case func(string, any, string) string:
		return func(layout string, date any, zone string) string { return genuine(layout, orNow(date), zone) }
	case func(string, any) string:
		return func(layout string, date any) string { return genuine(layout, orNow(date)) }
	case func(any, string) string:
		return func(date any, zone string) string { return genuine(orNow(date), zone) }
	case func(any) string:
		if site.Function == "htmlDate" {
			return func(date any) string { return genuine(orNow(date)) }
		}
		return func(date any) string {
			if p.standIns != nil {
				return "0s"
			}
			elapsed, _ := time.ParseDuration(genuine(date)) // ago prints a Duration.
			return (elapsed + time.Until(now())).Round(time.Second).String()
		}
	}
	return now
}

// GetClientFor is how Helm's lookup reaches the probe. One that wasn't rewritten goes on to the cluster.
func (p *probe) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	if apiVersion != probeAPI {
		return p.cluster.GetClientFor(apiVersion, kind)
	}
	return probeClient{probe: p, function: kind}, false, nil
}

// probeClient has the two methods that lookup calls.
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
