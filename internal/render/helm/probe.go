package helm

import (
	"context"
	"fmt"
	"hash"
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
	case "now", "ago", "durationRound", "date", "dateInZone", "date_in_zone", "htmlDate", "htmlDateInZone":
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
	// IsAssembled is true for a call in text that a template put together for tpl. File and Line are then those of tpl.
	IsAssembled bool
}

// probe replaces the unstable functions in one Application's renders. The first render records which calls run and what they return. Later
// renders replay those results, except at the sites being varied, so any change in the output comes from those sites.
type probe struct {
	renderer *Renderer
	cluster  *cluster
	instrumentation
	// seed and now determine the results of the first render.
	seed int
	now  time.Time

	// reached lists the sites of the first render, in order.
	reached []Site
	records map[Site]*siteRecord
	// replacedCall is true if the probe replaced a function other than lookup.
	replacedCall bool
	// apis covers all renders, since a chart may ask about one API only if another exists.
	apis apiUses

	// trial is nil in the first render. The fields after it are those of the render in progress.
	trial *trial
	calls map[Site]int
	trace trace
	// used is a digest of the arguments that watchUses sees.
	used hash.Hash64
	// combinations is the number of results that the varied calls with few results have together, or some number over maxOutcomes.
	combinations int
	// variedMany is true if a varied call has more results than that.
	variedMany bool
}

// siteRecord is what the first render learns about a site.
type siteRecord struct {
	// results has the result of each call of a random function.
	results [][]reflect.Value
	// attempts is how many other results to try before concluding that the output doesn't show the result.
	attempts int
	// outcomes is the most results that one call can have. It is 0 if they can't be listed.
	outcomes int
}

// trial is what a later render changes.
type trial struct {
	// varies chooses the sites that return the result of attempt. It may be nil.
	varies  func(Site) bool
	attempt int
	// combination numbers the results of the varied calls that have few, if isListed is true. Other calls then keep their results.
	combination int
	isListed    bool
	overrides   []override
	// placeholders, if not nil, supplies the results of all random functions.
	placeholders *placeholders
}

func (r *Renderer) newProbe(c *cluster, how instrumentation, seed int) *probe {
	return &probe{
		renderer: r, cluster: c, instrumentation: how, seed: seed, now: time.Date(2026+seed, 2, 3, 4, 5, 6, 7, time.UTC),
		records: map[Site]*siteRecord{}, calls: map[Site]int{}, apis: apiUses{asked: map[string]Site{}},
	}
}

// maxOrders limits the orders that are tried for a list.
const maxOrders = 32

// nextDraw records a call at a site, and returns what chooses its result. The other arguments are as in siteRecord.
func (p *probe) nextDraw(site Site, attempts, outcomes int) draw {
	p.calls[site]++
	d := draw{seed: fmt.Sprint(p.seed, site.Line, site.Offset, p.calls[site])}
	if p.trial != nil {
		if p.trial.varies != nil && p.trial.varies(site) {
			d = p.vary(d, outcomes)
		}
		return d
	}
	if p.records[site] == nil {
		p.reached, p.records[site] = append(p.reached, site), &siteRecord{}
	}
	record := p.records[site]
	record.attempts, record.outcomes = max(record.attempts, attempts), max(record.outcomes, outcomes)
	return d
}

// vary returns the draw that the trial has for a call with a number of results.
func (p *probe) vary(d draw, outcomes int) draw {
	if !areFew(outcomes) {
		if p.variedMany = true; !p.trial.isListed {
			d.attempt = p.trial.attempt
		}
		return d
	}
	if d.attempt = p.trial.attempt; p.trial.isListed {
		d.outcome = p.trial.combination / p.combinations % outcomes
	} else if d.attempt >= firstSample {
		d.outcome = d.inTurn(outcomes, 0)
	}
	p.combinations = min(p.combinations*outcomes, maxOutcomes+1)
	return d
}

func (p *probe) function(site Site) any {
	if site.Function == "tpl" {
		return func(text any) any { return p.beforeTpl(site, text) }
	}
	p.replacedCall = p.replacedCall || instabilityOf(site.Function) != clusterLookup
	switch instabilityOf(site.Function) {
	case clusterLookup:
		return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			p.nextDraw(site, 0, 0)
			return p.cluster.lookUp(Query{apiVersion, kind, namespace, name})
		}
	case unordered:
		return p.sortedFunction(site)
	case clock:
		return p.clockFunction(site)
	}
	original := reflect.ValueOf(p.renderer.functions()[site.Function])
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value { return p.callRandom(site, original, args) }).Interface()
}

// tplInput is text that tpl is about to run.
type tplInput struct {
	caller Site
	text   string
	how    instrumentation
}

// beforeTpl rewrites the calls that are left in the text that tpl is about to run, however that text was made.
func (p *probe) beforeTpl(caller Site, argument any) any {
	text, _ := argument.(string)
	if !strings.Contains(text, "{{") {
		return argument
	}
	rewritten, _ := p.renderer.tplInputs.GetSized(tplInput{caller, text, p.instrumentation}, 2*len(text)+entryOverhead, func() (string, error) {
		if strings.Contains(text, "tpl") || strings.Contains(text, ".Has") || strings.Contains(text, ".APIVersions") || strings.Contains(text, ".Capabilities") || mentionsUnstable.MatchString(text) {
			text = rewriter{runs: true, caller: &caller}.rewrite(text)
		}
		return p.watch(text, fmt.Sprint("tpl in ", caller.File, ":", caller.Offset)), nil
	})
	return rewritten
}

func (p *probe) callRandom(site Site, original reflect.Value, args []reflect.Value) []reflect.Value {
	if p.trial != nil && p.trial.placeholders != nil {
		return p.trial.placeholders.answer(site.Function, original.Type(), args)
	}
	choose, attempts, outcomes := chooser(site.Function, args)
	d := p.nextDraw(site, attempts, outcomes)
	record, number := p.records[site], p.calls[site]-1
	var answer []reflect.Value
	switch {
	case p.trial != nil && d.attempt == baseline && record != nil && number < len(record.results):
		return record.results[number]
	case choose == nil:
		answer = p.callOriginal(site.Function, original, args, d.attempt != baseline)
	case original.Type().NumOut() == 2:
		answer = []reflect.Value{reflect.ValueOf(choose(d)), reflect.Zero(original.Type().Out(1))}
	default:
		answer = []reflect.Value{reflect.ValueOf(choose(d))}
	}
	if p.trial == nil {
		record.results = append(record.results, answer)
	}
	return answer
}

// chooser returns a function that stands in for a random call. It is nil for keys and hashes, and for arguments that are out of range.
func chooser(function string, args []reflect.Value) (choose func(draw) any, attempts, outcomes int) {
	switch letters, drawsText := alphabetOf(function); {
	case drawsText && args[0].Int() > 0:
		length := int(args[0].Int())
		return func(d draw) any { return d.text(letters, length) }, opposite, letters.outcomes(length)
	case function == "randInt" && args[1].Int()-args[0].Int() > 0:
		low, count := int(args[0].Int()), int(args[1].Int()-args[0].Int())
		return func(d draw) any { return d.integer(low, count) }, extreme, count
	case function == "randBytes" && args[0].Int() > 0:
		count := int(args[0].Int())
		return func(d draw) any { return d.base64(count) }, opposite, countOutcomes(count, func(int) int { return 256 })
	case function == "uuidv4":
		return func(d draw) any { return d.uuid() }, opposite, 0
	case function == "shuffle":
		// Two orders differ for any text whose characters aren't all the same.
		return func(d draw) any { return d.shuffle(args[0].String()) }, extreme, orders(len([]rune(args[0].String())))
	}
	return nil, opposite, 0
}

// callOriginal calls the real function. One that generates keys or hashes is slow, so it runs only twice in a process.
func (p *probe) callOriginal(function string, original reflect.Value, args []reflect.Value, varied bool) []reflect.Value {
	if isSlow(function) {
		key := fmt.Sprint(function, varied)
		if function == "genPrivateKey" {
			key += args[0].String()
		}
		cached, _ := p.renderer.cachedKeys.Get(key, func() ([]reflect.Value, error) { return original.Call(args), nil })
		if len(cached) == 1 || len(cached) == 2 && cached[1].IsNil() {
			return cached
		}
	}
	return original.Call(args)
}

func isSlow(function string) bool {
	return strings.HasPrefix(function, "gen") || function == "bcrypt" || function == "htpasswd"
}

func (p *probe) sortedFunction(site Site) any {
	keys := func(dicts ...map[string]any) []string {
		names := []string{}
		for _, dict := range dicts {
			sorted := slices.Sorted(maps.Keys(dict))
			if len(sorted) > 1 {
				sorted = reorder(p.nextDraw(site, min(len(sorted), maxOrders), 0), sorted)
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
	now := func() time.Time { return p.nextDraw(site, firstSample, 0).time(p.now) }
	// Sprig's date functions use the current time when their argument is not a time.
	orNow := func(date any) any {
		switch date.(type) {
		case time.Time, *time.Time, int64, int, int32:
			return date
		}
		return now()
	}
	switch original := p.renderer.functions()[site.Function].(type) {
	case func(string, any, string) string:
		return func(layout string, date any, zone string) string { return original(layout, orNow(date), zone) }
	case func(string, any) string:
		return func(layout string, date any) string { return original(layout, orNow(date)) }
	case func(any, string) string:
		return func(date any, zone string) string { return original(orNow(date), zone) }
	case func(any) string:
		return func(date any) string {
			then, isTime := date.(time.Time)
			switch {
			case site.Function == "htmlDate":
				return original(orNow(date))
			case site.Function == "durationRound" && isTime:
				return original(int64(now().Sub(then)))
			case site.Function == "durationRound":
				return original(date)
			case p.trial != nil && p.trial.placeholders != nil:
				return "0s"
			}
			return ago(date, now())
		}
	}
	return now
}

// ago is Sprig's function of that name, with a given clock.
func ago(date any, now time.Time) string {
	var then time.Time
	switch d := date.(type) {
	case time.Time:
		then = d
	case int, int64:
		then = time.Unix(reflect.ValueOf(d).Int(), 0)
	default:
		then = now
	}
	return now.Sub(then).Round(time.Second).String()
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
	function := c.probe.find(c.function, name)
	if function == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	return &unstructured.Unstructured{Object: map[string]any{"function": function}}, nil
}

func (c probeClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
}

// find returns the function that a probeCall asks for, or nil.
func (p *probe) find(function, name string) any {
	switch {
	case function == watchArgument && p.decisions:
		return func(value any) any {
			p.trace.addArgument(name, value)
			return value
		}
	case function == watchUse && p.uses:
		return func(value any) any {
			if isScalar(value) {
				_, _ = fmt.Fprintln(p.used, value) // It never fails.
			}
			return value
		}
	case function == watchResult && p.decisions:
		return func(value any) any { return p.trace.addResult(name, value, p.trial.overrides) }
	}
	var site Site
	site.Function, site.IsAssembled = strings.CutPrefix(function, assembledPrefix)
	parts := strings.SplitN(name, ":", 3)
	watchesAPIs := site.Function == watchAPI || site.Function == watchAPIList
	if len(parts) < 3 || site.Function != "tpl" && !watchesAPIs && instabilityOf(site.Function) == stable {
		return nil
	}
	site.Offset, _ = strconv.Atoi(parts[0])
	site.Line, _ = strconv.Atoi(parts[1])
	if site.File = parts[2]; watchesAPIs {
		return p.apis.watcher(site)
	}
	return p.function(site)
}
