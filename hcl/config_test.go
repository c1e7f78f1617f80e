package hcl

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"

	"github.com/sluice-run/sluice/internal/model/source/sourcetest"
)

func load(text string, input Input) *Config {
	input.Files = append(input.Files, File{"sluice.hcl", []byte(text)})
	input.Tree = sourcetest.Tree(map[string]string{
		"dir/a.yaml": "\uFEFFregions: [east, west]\r\nlive: yes\r\n", "dir/a.json": "\uFEFF{\"a\": 1}", "binary": "\xff", "out": "-> /x",
	})
	return Load(input)
}

// readAll reads every task's settings, as the task kinds would.
func readAll(config *Config) {
	for _, tasks := range config.Pipelines {
		for _, task := range tasks {
			s := task.Settings
			Get(s, "text", "")
			Get(s, "count", 0)
			Get(s, "list", []string{})
			Get(s, "labels", map[string]string{})
			Get(s, "value", json.RawMessage{})
			s.Tasks("after")
			s.Path("path", ".")
			s.OneOf("mode", "fast", "slow")
			Defer[string](s, "late", clusterType())
			for _, inner := range s.Blocks("inner") {
				inner.Require("name")
			}
			s.Finish()
		}
	}
}

func clusterType() map[string]cty.Type {
	return map[string]cty.Type{"cluster": cty.Object(map[string]cty.Type{"name": cty.String, "labels": cty.Map(cty.String)})}
}

// valueOf evaluates an expression in a configuration with the given top-level blocks. It returns JSON, or else the findings.
func valueOf(blocks, expression string, input Input) string {
	config := load(fmt.Sprintf("%s\npipeline \"p\" {\n task \"k\" \"t\" {\n value = %s\n}\n}", blocks, expression), input)
	var value json.RawMessage
	for _, task := range config.Pipelines["p"] {
		value = Get(task.Settings, "value", json.RawMessage("null"))
	}
	if findings := config.Findings(); len(findings) > 0 {
		return fmt.Sprint(findings)
	}
	return string(value)
}

// In mistakes, the comment on each faulty line has the expected rule and part of the expected message.
const mistakes = `
variable "unset" {}                                   # config-variable: has no value
variable "unset" { default = 1 }                      # config-invalid: already declared at sluice.hcl:2
variable "9lives" { default = 1 }                     # config-invalid: not a valid variable name
variable "version" {
  type    = string
  default = 1.30                                      # config-variable: quote the number
}
variable "size" {
  default = 0
  validation {
    condition     = var.size > 0                      # config-variable: var.size: 0 is too small
    error_message = "${var.size} is too small"
  }
}
varible "x" {}                                        # config-invalid: Did you mean "variable"?
locals {
  a      = local.b
  b      = local.a                                    # config-cycle: local.a -> local.b -> local.a
  region = "east"
  typo   = local.regoin                               # config-reference: Did you mean "region"?
  quiet  = upper("${local.typo}${var.unset}")
  bare   = east                                       # config-reference: Unknown variable
  call   = uper("a")                                  # config-invalid: Did you mean "upper"?
  void   = contains(["a"], null)                      # config-invalid: can't handle null
  echo   = [local.void]
  whole  = keys(var)                                  # config-reference: must be followed by a name
}
pipeline "p" {
  task "k" "one" { after = [task.two] }
  task "k" "two" { after = [task.one] }               # config-cycle: task.one -> task.two -> task.one
  task "k" "two" {}                                   # config-invalid: already declared
  task "k" "settings" {
    txt    = "a"                                      # config-invalid: Did you mean "text"?
    text   = 2.0                                      # config-invalid: quote the number
    list   = ["a", 1.10]                              # config-invalid: quote the number
    labels = { commit = 0123456 }                     # config-invalid: quote the number
    count  = 1.5                                      # config-invalid: whole number
    after  = ["one"]                                  # config-invalid: without quotes
    path   = "a/../../b"                              # config-invalid: not a path inside
    mode   = "fats"                                   # config-invalid: Did you mean "fast"?
    late   = cluster.nam                              # config-reference: Did you mean "name"?
    value  = { a = task.key }                         # config-invalid: a task reference can't be used
    inner  = {}                                       # config-invalid: leave out the equals sign
  }
  task "k" "void" { value = [contains([1], null)] }   # config-invalid: can't handle null
  task "k" "blocks" {
    labels {}                                         # config-invalid: is a setting
    inner {}                                          # config-invalid: "name" is required
    inner { nme = "a" }                               # config-invalid: Did you mean "name"?
    when = "perhaps"                                  # config-invalid: a bool is required
  }
  task "k" "off" {
    for_each = []
    count    = "many"                                 # config-invalid: a number is required
    text     = each.value.anything
  }
  task "k" "thrice" {
    for_each = ["a", "b", "c"]
    text     = []                                     # config-invalid: string required
  }
  task "k" "twice" { for_each = ["a", "a"] }          # config-invalid: "a" twice
  task "k" "scalar" { for_each = "a" }                # config-invalid: a map, or a list
  task "k" "key" { after = [task.thrice["d"]] }       # config-invalid: Invalid index
  task "k" "below" { after = [task.scalar["a"]] }
  task "k" "lone" { text = each.key }                 # config-reference: Unknown variable
}
pipeline "q" {
  extends = "p"
  omit    = ["lnoe"]                                  # config-reference: Did you mean "lone"?
}
pipeline "empty" {}                                   # config-invalid: has no task
pipeline "r" { extends = "r" }                        # config-cycle: r -> r
pipeline "s" { extends = "hydrate" }                  # config-reference: no pipeline named "hydrate"
`

func TestEveryMistakeIsFoundOnceInOnePass(t *testing.T) {
	config := load(mistakes, Input{})
	readAll(config)
	got := map[int][]string{}
	for _, f := range config.Findings() {
		got[f.Line] = append(got[f.Line], f.Rule+": "+f.Message)
		if f.Excerpt == "" {
			t.Errorf("%v has no excerpt", f)
		}
	}
	expectation := regexp.MustCompile(`# (config-\w+): (.*)`)
	for i, line := range strings.Split(mistakes, "\n") {
		found, want := got[i+1], expectation.FindStringSubmatch(line)
		if want == nil && len(found) > 0 || want != nil && (len(found) != 1 || !strings.HasPrefix(found[0], want[1]) || !strings.Contains(found[0], want[2])) {
			t.Errorf("%s\n\tgot %q", line, found)
		}
	}
}

func TestByteOrderMarkAndLineEndings(t *testing.T) {
	const clean = "locals { é = local.x }\nlocals {\n  text = <<-END\n    a\n    END\n}\n"
	for _, text := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n")} {
		want := "locals { é = local.x }\n             ^^^^^^^"
		if got := load(text, Input{}).Findings(); len(got) != 1 || got[0].Excerpt != want {
			t.Errorf("%q: got %#v", text, got)
		}
		if got := valueOf(strings.Replace(text, "local.x", "1", 1), "local.text", Input{}); got != `"a\n"` {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestABrokenFileReportsOneSyntaxError(t *testing.T) {
	for text, want := range map[string]string{
		"pipeline \"p\" {\n":                            "Unclosed",
		"# note\rlocals {}\r":                           "carriage return",
		"\xff\xfel\x00o\x00":                            "UTF-8",
		strings.Repeat("#\n", 1<<20):                    "limit of 1 MiB",
		"a = " + strings.Repeat("(", 50_000):            "nests deeper",
		"a = " + strings.Repeat("[1,", 50_000):          "nests deeper",
		"a = " + strings.Repeat("!", 50_000) + "true":   "nests deeper",
		"a = " + strings.Repeat("a ? b : ", 5000) + "c": "nests deeper",
		"a = " + strings.Repeat(`"${`, 5000):            "nests deeper",
		"a = b" + strings.Repeat("[*]", 5000):           "nests deeper",
		`a = "` + strings.Repeat("%{if b}", 5000) + `"`: "nests deeper",
	} {
		if got := load(text, Input{}).Findings(); len(got) != 1 || got[0].Rule != ruleSyntax || !strings.Contains(got[0].Message, want) {
			t.Errorf("%.20q: got %.300s, want %q", text, fmt.Sprint(got), want)
		}
	}
	if got := load(strings.Repeat("@\n", 5000), Input{}).Findings(); len(got) == 0 || len(got) > 200 {
		t.Errorf("a file of noise: got %d findings", len(got))
	}
	if got := valueOf("", `length("`+strings.Repeat("%{if true}a%{endif}", 2000)+`")`, Input{}); got != "2000" {
		t.Errorf("a long flat template: got %s", got)
	}
	if got := valueOf("", "length(["+strings.Repeat("-1, [!true],", 2000)+"])", Input{}); got != "4000" {
		t.Errorf("a long flat list: got %s", got)
	}
}

func TestAVariableFromTheCommandLine(t *testing.T) {
	for _, c := range []struct{ body, given, want string }{
		{``, "1.10", `"1.10"`},
		{`default = "a"`, `${x} "y"`, `"${x} \"y\""`},
		{`default = 1`, "9007199254740993", `9007199254740993`},
		{`default = false`, "true", `true`},
		{`default = false`, "yes", `a bool is required`},
		{`default = ["a"]`, "b, 1.10,", `["b","1.10"]`},
		{`type = list(string)`, "", `[]`},
		{`type = list(string)`, `["a,b"]`, `["a,b"]`},
		{`type = list(number)`, "1,2", `[1,2]`},
		{`type = map(string)`, `{a = 1.10}`, `quote the number`},
		{`type = map(string)`, `a=b`, `not an HCL value`},
		{`type = object({a = string, b = optional(number, 2)})`, `{a = "x"}`, `{"a":"x","b":2}`},
		{`type = object({a = string, b = number})`, `{a = "x", b = 1}`, `{"a":"x","b":1}`},
	} {
		got := valueOf(`variable "v" {`+"\n"+c.body+"\n}", "var.v", Input{Vars: map[string]string{"v": c.given}})
		if isJSON := json.Valid([]byte(c.want)); isJSON && got != c.want || !strings.Contains(got, c.want) {
			t.Errorf("%s, given %s: got %s, want %s", c.body, c.given, got, c.want)
		}
	}
}

func TestVariablePrecedence(t *testing.T) {
	const own = `variable "v" { default = "own" }`
	input := Input{
		Stock:    []File{{"stock", []byte("variable \"v\" {\n validation {\n condition = var.v != \"bad\"\n error_message = \"no\"\n}\n}")}},
		Discover: map[string]func() string{"v": func() string { return "discovered" }},
	}
	check := func(blocks, want string) {
		t.Helper()
		if got := valueOf(blocks, "var.v", input); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	check("", `"discovered"`)
	input.Discover["v"] = func() string { panic("discovery may use the network, so it must not run for a variable that is set") }
	check(own, `"own"`)
	check(`variable "v" { default = "bad" }`, "Invalid value for var.v: no")
	input.Getenv = func(name string) (string, bool) { return "environment", name == "SLUICE_VAR_v" }
	check(own, `"environment"`)
	input.Vars = map[string]string{"v": "flag"}
	check(own, `"flag"`)
	input.Vars = map[string]string{"vv": "flag"}
	check(own, `Did you mean "v"?`)
}

func TestFunctions(t *testing.T) {
	for expression, want := range map[string]string{
		`yamldecode(file("dir/a.yaml"))`:                                            `{"live":true,"regions":["east","west"]}`,
		`jsondecode(file("dir/a.json"))`:                                            `{"a":1}`,
		`yamldecode("")`:                                                            `null`,
		`[direxists("dir"), direxists("binary"), direxists("absent")]`:              `[true,false,false]`,
		`[fileexists("dir"), fileexists("binary"), fileexists("absent")]`:           `[false,true,false]`,
		`[length("né"), length({a = 1}), length([1, 2, 3])]`:                        `[2,1,3]`,
		`[startswith("ab", "a"), endswith("ab", "a"), try(file("x"), "")]`:          `[true,false,""]`,
		`deepmerge({a = {b = 1, c = [1]}, d = 1}, null, {a = {c = [2]}, d = null})`: `{"a":{"b":1,"c":[2]},"d":null}`,
		`yamlencode({a = ["yes", 1]})`:                                              `"a:\n- \"yes\"\n- 1\n"`,
		`declares("module")`:                                                        `false`,
		`deepmerge({}, [])`:                                                         "an object is required",
		`{a = 1, "a" = 2}`:                                                          `The key "a" is already on line`,
		`file("absent")`:                                                            "does not exist",
		`file("binary")`:                                                            "not UTF-8",
		`file("../x")`:                                                              "outside the repository",
		`direxists("out")`:                                                          "outside the repository",
		`yamldecode("a: &a [*a]")`:                                                  "inside the value",
		`indent(-1, "a")`:                                                           "failed: strings: negative Repeat count]",
		`timestamp()`:                                                               "no function named",
	} {
		got := valueOf("", expression, Input{})
		if isJSON := json.Valid([]byte(want)); isJSON && got != want || !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}

func TestTasksExpandAndInherit(t *testing.T) {
	config := load(`
pipeline "base" {
  locals { sizes = { b = "large", a = "small" } }
  task "k" "all" { after = [task.each, task.each["a"], task.none] }
  task "k" "each" {
    for_each = local.sizes
    when     = each.key != "b"
    text     = "${each.key} is ${each.value}"
  }
  task "k" "none" { for_each = {} }
  task "k" "replaced" { text = "old" }
  task "k" "omitted" {}
}
pipeline "derived" {
  extends = "base"
  omit    = ["omitted"]
  task "k" "replaced" { text = local.sizes.a }
}`, Input{Stock: []File{{"stock", []byte(`pipeline "stock" {}`)}}})
	var got []string
	for _, task := range config.Pipelines["derived"] {
		fields := []string{task.Address, task.OffReason, Get(task.Settings, "text", "")}
		for _, above := range task.Settings.Tasks("after") {
			fields = append(fields, above.Address)
		}
		got = append(got, strings.Join(slices.DeleteFunc(fields, func(field string) bool { return field == "" }), " | "))
	}
	want := []string{
		`task.all | task.each["a"] | task.each["b"]`,
		`task.each["a"] | a is small`,
		`task.each["b"] | when is false | b is large`,
		`task.none | for_each is empty`,
		`task.replaced | small`,
	}
	if diff := cmp.Diff(want, got); diff != "" || len(config.Findings()) > 0 || len(config.Pipelines) != 2 {
		t.Error(diff, config.Findings(), config.Pipelines)
	}
}

func TestADeferredSettingIsEvaluatedForEachCluster(t *testing.T) {
	config := load("pipeline \"p\" {\n task \"k\" \"t\" {\n late = cluster.labels.tier\n text = \"fixed\"\n}\n}", Input{})
	s := config.Pipelines["p"][0].Settings
	late, fixed := Defer[string](s, "late", clusterType()), Defer[string](s, "text", clusterType())
	labelled := func(key string) func() map[string]cty.Value {
		labels := cty.MapVal(map[string]cty.Value{key: cty.StringVal("gold")})
		return func() map[string]cty.Value {
			return map[string]cty.Value{"cluster": cty.ObjectVal(map[string]cty.Value{"labels": labels})}
		}
	}
	if got, err := late.Get(labelled("tier"), ""); got != "gold" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := late.Get(labelled("other"), ""); err == nil || !strings.HasPrefix(err.Error(), "sluice.hcl:3: ") {
		t.Errorf("got %v, want a finding on line 3", err)
	}
	if got, err := fixed.Get(nil, ""); got != "fixed" || err != nil || len(config.Findings()) > 0 {
		t.Errorf("got %q, %v, %v", got, err, config.Findings())
	}
}

func TestFormat(t *testing.T) {
	const messy, tidy = "locals {\na=1 # one\n    long=2\n}\n", "locals {\n  a    = 1 # one\n  long = 2\n}\n"
	windows := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for text, want := range map[string]string{messy: tidy, tidy: tidy, windows(messy): windows(tidy), "\uFEFF" + messy: tidy} {
		if got, findings := Format(File{"f", []byte(text)}); string(got) != want || findings != nil {
			t.Errorf("%q: got %q, %v", text, got, findings)
		}
	}
	if got, findings := Format(File{"f", []byte("locals {")}); got != nil || len(findings) != 1 {
		t.Errorf("a broken file: got %q, %v", got, findings)
	}
}

func TestAnAttributeOfARunTimeStringIsAMistake(t *testing.T) {
	config := Load(Input{Files: []File{{Name: "sluice.hcl", Text: []byte(`root "a" { source = instance.name }`)}}})
	late := Defer[string](config.Blocks("root")[0], "source", map[string]cty.Type{"instance": cty.String})
	b := &Bindings{Objects: func() map[string]cty.Value { return map[string]cty.Value{"instance": cty.StringVal("east")} }}
	if late.Eval(b, ""); b.Err == nil && len(config.Findings()) == 0 {
		t.Error("nothing is reported")
	}
}
