package hcl

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Task is a task block, or one instance of a block with for_each.
type Task struct {
	Kind string
	// Address is the reference to the task: task.name, or task.name["key"].
	Address string
	// OffReason is the reason that the task doesn't run. It is empty if the task runs.
	OffReason string
	Settings  *Settings
}

const maxInstances = 10_000

// evaluateTasks returns the tasks of one pipeline, with each for_each expanded into its instances.
func (s *scope) evaluateTasks(blocks []*hcl.Block) []*Task {
	// A task reference evaluates to an opaque handle and not to the task's output, so every setting is known before anything runs.
	handle := cty.Capsule("task", reflect.TypeFor[Task]())
	instances := make([][]*Task, len(blocks))
	for i, block := range blocks {
		body := block.Body.(*hclsyntax.Body)
		s.declare(&node{
			address:    "task." + block.Labels[1],
			declared:   block.DefRange,
			references: referencesIn(body),
			evaluate: func(context *hcl.EvalContext) (value cty.Value) {
				instances[i], value = s.expand(block, context, handle)
				return value
			},
		})
	}
	s.evaluateAll()
	return slices.Concat(instances...)
}

func referencesIn(body *hclsyntax.Body) []hcl.Traversal {
	var references []hcl.Traversal
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		references = append(references, body.Attributes[name].Expr.Variables()...)
	}
	for _, block := range body.Blocks {
		references = append(references, referencesIn(block.Body)...)
	}
	return references
}

// expand returns a task block's instances, and the value of a reference to the block.
func (s *scope) expand(block *hcl.Block, context *hcl.EvalContext, handle cty.Type) ([]*Task, cty.Value) {
	body, address := block.Body.(*hclsyntax.Body), "task."+block.Labels[1]
	instantiate := func(address string, each cty.Value) *Task {
		inner := childContext(context)
		if each != cty.NilVal {
			inner.Variables = map[string]cty.Value{"each": each}
		}
		task := &Task{Kind: block.Labels[0], Address: address, Settings: newSettings(s, block, inner)}
		task.Settings.known = append(task.Settings.known, "for_each")
		if !Get(task.Settings, "when", true) {
			task.OffReason = "when is false"
		}
		return task
	}

	forEach := body.Attributes["for_each"]
	if forEach == nil {
		task := instantiate(address, cty.NilVal)
		return []*Task{task}, cty.CapsuleVal(handle, task)
	}
	collection := s.value(forEach.Expr, context)
	items, err := forEachItems(collection)
	if err != nil {
		s.problems.addf(ruleInvalid, forEach.Expr.Range(), "%s", unsuitableValue("for_each", err))
	}
	if len(items) == 0 {
		// Create one disabled instance, so that errors in the block are still found.
		task := instantiate(address, cty.DynamicVal)
		task.OffReason = "for_each is empty"
		if err != nil || !collection.IsWhollyKnown() {
			return []*Task{task}, cty.DynamicVal
		}
		return []*Task{task}, cty.EmptyObjectVal
	}
	var tasks []*Task
	handles := map[string]cty.Value{}
	for _, key := range slices.Sorted(maps.Keys(items)) {
		each := cty.ObjectVal(map[string]cty.Value{"key": cty.StringVal(key), "value": items[key]})
		task := instantiate(fmt.Sprintf("%s[%q]", address, key), each)
		tasks, handles[key] = append(tasks, task), cty.CapsuleVal(handle, task)
	}
	return tasks, cty.ObjectVal(handles)
}

// forEachItems returns the items of a for_each value by key. In a list or set of strings, each string is its own key.
func forEachItems(collection cty.Value) (map[string]cty.Value, error) {
	switch kind := collection.Type(); {
	case !collection.IsWhollyKnown():
		return nil, nil
	case collection.IsNull() || !collection.CanIterateElements():
		return nil, errors.New("a map, or a list or set of strings, is required")
	case collection.LengthInt() > maxInstances:
		return nil, fmt.Errorf("it has more than %d items", maxInstances)
	case kind.IsMapType() || kind.IsObjectType():
		return collection.AsValueMap(), nil
	}
	keys, _, err := toGo[[]string](collection)
	items := map[string]cty.Value{}
	for _, key := range keys {
		if _, twice := items[key]; twice {
			return nil, fmt.Errorf("it has %q twice", key)
		}
		items[key] = cty.StringVal(key)
	}
	return items, err
}
