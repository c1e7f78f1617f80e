package fleet

import (
	"cmp"
	"encoding/json"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// clusterObject is `cluster`, as expressions see it.
type clusterObject struct {
	Name            string            `cty:"name"`
	IsHub           bool              `cty:"is_hub"`
	Hub             string            `cty:"hub"`
	State           string            `cty:"state"`
	Revision        string            `cty:"revision"`
	Version         string            `cty:"version"`
	Channel         string            `cty:"channel"`
	ValueFiles      []string          `cty:"value_files"`
	Labels          map[string]string `cty:"labels"`
	InjectedValues  cty.Value         `cty:"injected_values"`
	LifecycleValues cty.Value         `cty:"lifecycle_values"`
}

// ClusterType is the type of `cluster`.
func ClusterType() cty.Type { return must(gocty.ImpliedType(clusterObject{})) }

func (c *Cluster) value() cty.Value {
	object := clusterObject{
		Name: c.Name, IsHub: c.IsHub, Hub: c.Hub, State: cmp.Or(c.state, statePresent),
		Revision: c.revision, Version: c.version, Channel: c.channel,
		ValueFiles: append([]string{}, c.valueFiles...), Labels: c.labels,
		InjectedValues: fromJSON(c.injectedValues()), LifecycleValues: fromJSON(c.LifecycleValues()),
	}
	if object.Labels == nil {
		object.Labels = map[string]string{}
	}
	return must(gocty.ToCtyValue(object, ClusterType()))
}

func elementValue(name string, isLifecycle bool) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{"name": cty.StringVal(name), "is_lifecycle": cty.BoolVal(isLifecycle)})
}

func fromJSON(text json.RawMessage) cty.Value {
	return must(ctyjson.Unmarshal(text, must(ctyjson.ImpliedType(text))))
}

// must is for conversions of this package's own types, which no input can fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
