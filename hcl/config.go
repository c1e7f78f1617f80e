// Package hcl parses and evaluates Sluice's configuration language: variables, locals, functions, modules and pipelines of tasks. It knows
// nothing about task kinds. Each kind reads its own block through Settings.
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

// Input holds everything that Load needs to evaluate a configuration.
type Input struct {
	Files []File
	// Stock holds the built-in files. Files may override their variables. Their pipelines apply only if Files define none.
	Stock []File
	// Vars holds the values of the --var flags, as typed.
	Vars map[string]string
	// Getenv looks up SLUICE_VAR_ environment variables. Vars take precedence over them. Getenv may be nil.
	Getenv func(name string) (string, bool)
	// Discover has functions that detect the values of stock variables. One is called only if its variable is otherwise unset.
	Discover map[string]func() string
	// Tree holds the files that functions such as file and fileexists read.
	Tree *source.Tree
}

// Config is an evaluated configuration. If Findings returns errors, it may be incomplete.
type Config struct {
	// Pipelines holds the tasks of each pipeline, in the order in which they are written.
	Pipelines map[string][]*Task

	top      *scope
	blocks   []*Settings
	problems *problems
	// readBlockTypes lists the types of top-level block that some task has read.
	readBlockTypes []string
}

// Load evaluates input. It continues after an error, so that Config.Findings can report all errors at once.
func Load(input Input) *Config {
	config := &Config{Pipelines: map[string][]*Task{}, problems: newProblems()}
	stock, user := parse(input.Stock, config.problems), parse(input.Files, config.problems)
	functions := &hcl.EvalContext{Functions: functions(input.Tree, ".")}
	functions.Functions["declares"] = declaresFunc(user.others)
	top := newScope(nil, functions, config.problems)
	config.top, top.config = top, config
	if user.hasSyntaxError {
		// Evaluating a file with a syntax error would only add misleading errors.
		return config
	}

	top.declareVariables(stock.variables, user.variables, input)
	top.declareLocals(user.locals)
	top.evaluateAll()
	for _, block := range user.others {
		config.blocks = append(config.blocks, newSettings(top, block, top.context(referencesIn(block.Body.(*hclsyntax.Body)))))
	}

	pipelines := user.pipelines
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

// Findings returns the errors found so far, sorted by position. It includes the errors found while reading Settings.
func (c *Config) Findings() []finding.Finding {
	// Report unread blocks only if there is no other error, because another error may be the reason that no task read them.
	if len(c.problems.findings) == 0 {
		c.reportUnreadBlocks()
	}
	return c.problems.sorted()
}

// Blocks returns the top-level blocks of one type. The caller must call Finish on each block after reading it.
func (c *Config) Blocks(kind string) []*Settings {
	return slices.DeleteFunc(slices.Clone(c.blocks), func(s *Settings) bool { return s.block.Type != kind })
}

// Var returns the value of a stock variable, or "" if it has none.
func (c *Config) Var(name string) string { return c.top.varText(name) }

// VarList is like Var, for a list of strings.
func (c *Config) VarList(name string) []string { return varAs[[]string](c.top, name) }

// TopLevelBlocks returns the configuration's top-level blocks of one type, and records that a task has read them.
func (s *Settings) TopLevelBlocks(kind string) []*Settings {
	top := s.scope
	for top.parent != nil {
		top = top.parent
	}
	top.config.readBlockTypes = append(top.config.readBlockTypes, kind)
	return top.config.Blocks(kind)
}

func (c *Config) reportUnreadBlocks() {
	for _, kind := range taskBlockTypes() {
		if blocks := c.Blocks(kind.Type); len(blocks) > 0 && !slices.Contains(c.readBlockTypes, kind.Type) {
			c.problems.add(c.problems.locate(finding.Errorf(ruleInvalid, "No task reads the %s blocks.", kind.Type).
				Fix(`Add a "declared" task to a pipeline, and list it among the render task's applications.`), blocks[0].block.DefRange))
		}
	}
}
