package helm

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/sluice-run/sluice/internal/check/kube/catalog"
	"github.com/sluice-run/sluice/internal/model/application"
	"github.com/sluice-run/sluice/internal/model/finding"
)

// RuleUnknownAPI is the rule id for output that depends on an API which the cluster may or may not serve.
const RuleUnknownAPI = "capability-unknown"

// OtherAPIs says what is known about the APIs that a Request's APIVersions lack.
type OtherAPIs struct {
	// MayExist is false if APIVersions are exactly what Argo CD passes to Helm.
	MayExist bool
	// Absent matches those that the cluster doesn't serve unless an Application installs them. They get no finding.
	Absent application.Globs
}

// APIDependence says how a render depends on the APIs that it wasn't shown. It is zero if none of them would change the outcome.
type APIDependence struct {
	// Asked are the APIs that the chart asks about. It has application.AllAPIs if the chart reads the whole list.
	Asked []string
	// Findings are about those that change the outcome and are not known to be absent. They don't make the render fail.
	Findings []finding.Finding
}

// Join returns the dependence of two renders together.
func (d APIDependence) Join(other APIDependence) APIDependence {
	return APIDependence{slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Asked, other.Asked)))), slices.Concat(d.Findings, other.Findings)}
}

// apiSearch renders a chart again with more APIs, to find those that change its outcome. The probe repeats its random results.
type apiSearch struct {
	*job
	probe  *probe
	served []string
	// outcomes has the outcome of each render, by the APIs that were added for it.
	outcomes map[string]string
}

// findAPIDependence follows the probe's first render, whose outcomeOf is first.
func findAPIDependence(j *job, p *probe, first string) (d APIDependence) {
	if !j.OtherAPIs.MayExist || len(p.apis.asked)+len(p.apis.lists) == 0 {
		return d
	}
	s := apiSearch{j, p, j.APIVersions, map[string]string{"": first}}
	defer func() { j.APIVersions = s.served }()
	if len(p.apis.lists) > 0 {
		d.Asked = []string{application.AllAPIs}
		if words := s.guessSearchedAPIs(); !j.OtherAPIs.Absent.Match(application.AllAPIs) && s.outcomeWith(words) != first {
			d.Findings = []finding.Finding{wholeListFinding(p.apis.lists[0])}
			return d
		}
	}
	rounds := s.unlisted()
	decisive := s.decisiveIn(rounds, nil)
	if d.Asked == nil && len(decisive) > 0 {
		d.Asked = rounds[len(rounds)-1]
	}
	if len(j.OtherAPIs.Absent) > 0 && len(decisive) > 0 {
		// An API may matter only together with one that is absent.
		decisive = s.decisiveIn(rounds, j.OtherAPIs.Absent)
	}
	for _, api := range decisive {
		d.Findings = append(d.Findings, unknownAPIFinding(api, p.apis.asked[api]))
	}
	return d
}

// outcomeOf is equal for two renders that have the same objects, or that fail in the same way.
func outcomeOf(result Result) string {
	var outcome strings.Builder
	outcome.WriteString("outcome")
	for _, object := range result.Objects {
		outcome.WriteString(object.Digest)
	}
	for _, f := range result.Findings {
		if f.Severity == finding.Error {
			outcome.WriteString(f.Error())
		}
	}
	return outcome.String()
}

func (s apiSearch) outcomeWith(more []string) string {
	key := strings.Join(more, "\n")
	if _, isKnown := s.outcomes[key]; !isKnown {
		s.APIVersions = application.WithAPIs(s.served, more...)
		s.outcomes[key] = outcomeOf(s.probe.run(s.job, trial{}))
	}
	return s.outcomes[key]
}

// mayBeServed reports whether a cluster can have an API that its Kubernetes version doesn't have.
func mayBeServed(api string) bool {
	group, _, _ := application.SplitAPI(api)
	return !catalog.IsBuiltinGroup(group) && catalog.IsWatchable(api)
}

// unlisted returns the APIs that the chart asks about and isn't shown. Each round adds those which it asks about only if the earlier ones exist.
func (s apiSearch) unlisted() (rounds [][]string) {
	const maxRounds = 8
	var found []string
	for range maxRounds {
		all := slices.DeleteFunc(slices.Sorted(maps.Keys(s.probe.apis.asked)), func(api string) bool {
			return !mayBeServed(api) || slices.Contains(s.served, api)
		})
		if len(all) == len(found) {
			break
		}
		found, rounds = all, append(rounds, all)
		s.outcomeWith(found)
	}
	return rounds
}

// decisiveIn returns the decisive APIs of the last round, and of any earlier one that changes the outcome, since a later API may undo that.
func (s apiSearch) decisiveIn(rounds [][]string, absent application.Globs) (decisive []string) {
	for i, round := range rounds {
		if round = slices.DeleteFunc(slices.Clone(round), absent.MatchAPI); i == len(rounds)-1 || s.outcomeWith(round) != s.outcomeWith(nil) {
			decisive = append(decisive, decisiveAPIs(round, s.outcomeWith)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(decisive)))
}

// decisiveAPIs returns those of apis that change the outcome, either on their own or when all the others exist.
func decisiveAPIs(apis []string, outcomeWith func([]string) string) (decisive []string) {
	// A long list is searched by halves. What is left of it after maxTests counts as decisive.
	const fewAPIs, maxTests = 8, 64
	tests := 0
	var search func(from, to int)
	search = func(from, to int) {
		if to-from == 1 || len(apis) > fewAPIs {
			if tests++; tests > maxTests {
				decisive = append(decisive, apis[from:to]...)
				return
			}
			if outcomeWith(apis[from:to]) == outcomeWith(nil) &&
				(outcomeWith(apis) == outcomeWith(nil) || outcomeWith(slices.Concat(apis[:from], apis[to:])) == outcomeWith(apis)) {
				return
			}
		}
		if to-from == 1 {
			decisive = append(decisive, apis[from])
			return
		}
		search(from, (from+to)/2)
		search((from+to)/2, to)
	}
	if len(apis) > 0 {
		search(0, len(apis))
	}
	return decisive
}

var (
	apiVersion = regexp.MustCompile(`^v\d`)
	quotedWord = regexp.MustCompile("[\"`]\\^?([\\w./\\\\-]{4,})")
)

// guessSearchedAPIs is for a chart that searches the list, which doesn't show what it looks for. Each API that the chart or its values
// name then counts as asked about. It returns other entries that the chart may look for: the words in the files that read the list,
// and an API of each group that a value may name.
func (s apiSearch) guessSearchedAPIs() (words []string) {
	uses := &s.probe.apis
	addAPIs := func(text string) {
		for _, api := range application.FindAPIs(text) {
			if _, version, _ := application.SplitAPI(api); apiVersion.MatchString(version) {
				uses.watcher(Site{Function: watchAPI, File: uses.lists[0].File, Line: uses.lists[0].Line})(api)
			}
		}
	}
	c, data, err := s.resolve()
	if err != nil {
		return nil
	}
	values := fmt.Sprint(data.values)
	addAPIs(values)
	words = []string{"any.example/v1", "any.example/v1/Any"}
	for _, word := range slices.Compact(slices.Sorted(strings.FieldsFuncSeq(values, func(r rune) bool { return strings.ContainsRune(" []:", r) }))) {
		if group, _, _ := application.SplitAPI(word + "/v1"); group == word && mayBeServed(word+"/v1") && !s.OtherAPIs.Absent.Match(group) {
			words = append(words, word+"/v1")
		}
	}
	for charts := []*chart.Chart{c}; len(charts) > 0; charts = append(charts[1:], charts[0].Dependencies()...) {
		for _, file := range charts[0].Templates {
			addAPIs(string(file.Data))
			name := path.Join(s.chart.chartInfo(charts[0]).dir, file.Name)
			if !slices.ContainsFunc(uses.lists, func(site Site) bool { return site.File == name }) {
				continue
			}
			for _, match := range quotedWord.FindAllStringSubmatch(string(file.Data), -1) {
				word := strings.ReplaceAll(match[1], `\`, "")
				group, rest, _ := strings.Cut(word, "/")
				if !apiVersion.MatchString(rest) && !apiVersion.MatchString(group) && !s.OtherAPIs.Absent.Match(group) {
					words = append(words, word)
				}
			}
		}
	}
	return words
}

func unknownAPIFinding(api string, site Site) finding.Finding {
	return finding.Errorf(RuleUnknownAPI, "the chart's output depends on whether the cluster serves %s, which isn't known", api).At(site.File, site.Line).
		Fix(`Run "sluice schemas pull CLUSTER", or answer in sluice.hcl. If the cluster serves it: variable "api_versions" { default = [%[1]q] }. `+
			`If not: variable "absent_api_versions" { default = [%[1]q] }, or ["*"] for every API that nothing lists or installs.`, api)
}

func wholeListFinding(site Site) finding.Finding {
	return finding.Errorf(RuleUnknownAPI, "the chart's output depends on the whole list of the cluster's APIs, which isn't known").At(site.File, site.Line).
		Fix(`Run "sluice schemas pull CLUSTER". Or list the cluster's other APIs in the variable api_versions, and say that there are no more: ` +
			`variable "absent_api_versions" { default = ["*"] }.`)
}
