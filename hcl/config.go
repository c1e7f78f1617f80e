// Package hcl is Sluice's configuration language: variables, locals, functions
// and pipelines of tasks. It knows no task kind; a kind reads its own Settings.
package hcl

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/sluice-run/sluice/internal/model/finding"
	"github.com/sluice-run/sluice/internal/model/source"
)

// File is one configuration file.
type File struct {
	Name string
	Text []byte
}

// Input is everything that a configuration is evaluated from.
type Input struct {
	Files []File
	// Stock files give variables that Files may amend, and the pipelines that apply when Files have none.
	Stock []File
	// Vars are values as typed on the command line.
	Vars map[string]string
	// Getenv looks up the SLUICE_VAR_ variables, which Vars outrank. It may be nil.
	Getenv func(name string) (string, bool)
	// Discover finds the value of a stock variable that nothing else sets.
	Discover map[string]func() string
	// Tree is what file functions read.
	Tree *source.Tree
}

// Config is an evaluated configuration, or as much of one as its mistakes allow.
type Config struct {
	// Pipelines holds the tasks of each pipeline, in the order that they are written.
	Pipelines map[string][]*Task

	top      *scope
	blocks   []*Settings
	problems *problems
	// taken has the types of block that a task has asked for.
	taken []string
}

// Load evaluates input. Mistakes don't stop it: they gather in Findings.
func Load(input Input) *Config {
	config := &Config{Pipelines: map[string][]*Task{}, problems: newProblems()}
	stock, own := parse(input.Stock, config.problems), parse(input.Files, config.problems)
	if own.garbled {
		// What a parser makes of the rest of a broken file would only add false errors.
		return config
	}
	functions := &hcl.EvalContext{Functions: functions(input.Tree, ".")}
	functions.Functions["declares"] = declaresFunc(own.others)
	top := newScope(nil, functions, config.problems)
	config.top, top.config = top, config
	top.declareVariables(stock.variables, own.variables, input)
	top.declareLocals(own.locals)
	top.evaluateAll()
	for _, block := range own.others {
		config.blocks = append(config.blocks, newSettings(top, block, top.context(referencesIn(block.Body.(*hclsyntax.Body)))))
	}

	pipelines := own.pipelines
	if len(pipelines) == 0 {
		pipelines = stock.pipelines
	}
	for _, name := range slices.Sorted(maps.Keys(pipelines)) {
		locals, tasks := flatten(name, pipelines, nil, config.problems)
		inner := newScope(top, functions, config.problems)
		inner.declareLocals(locals)
		config.Pipelines[name] = inner.evaluateTasks(tasks)
	}
	return config
}

// Findings returns the mistakes found so far, those in Settings included, in order of position.
func (c *Config) Findings() []finding.Finding {
	// A mistake elsewhere may be why no task asked.
	if len(c.problems.findings) == 0 {
		c.reportUntaken()
	}
	return c.problems.sorted()
}

// Blocks returns the top-level blocks of one type. Whoever reads one calls its Finish.
func (c *Config) Blocks(kind string) []*Settings {
	return slices.DeleteFunc(slices.Clone(c.blocks), func(s *Settings) bool { return s.block.Type != kind })
}

// Var returns the value of a stock variable, or nothing if it has none.
func (c *Config) Var(name string) string {
	if c.top == nil {
		return ""
	}
	return c.top.text(name)
}
