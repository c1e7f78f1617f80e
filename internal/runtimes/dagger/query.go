package dagger

import (
	"encoding/json"
	"slices"
	"strings"
)

// query is a GraphQL query in which each field selects exactly one nested field.
type query []selection

type selection struct {
	name      string
	arguments []argument
}

// argument holds its value as a GraphQL literal. Ids are literals too, because their variable type differs between engine versions.
type argument struct{ name, literal string }

// arg relies on GraphQL having the same syntax as JSON for strings, numbers, booleans and lists.
func arg[T string | []string | int | bool](name string, value T) argument {
	// Marshal can't fail for these types.
	literal, _ := json.Marshal(value)
	return argument{name, string(literal)}
}

func field(name string, arguments ...argument) query { return query{{name, arguments}} }

func (q query) then(name string, arguments ...argument) query {
	return slices.Concat(q, field(name, arguments...))
}

func (q query) String() string {
	var text strings.Builder
	for _, selection := range q {
		text.WriteString("{" + selection.name)
		var arguments []string
		for _, a := range selection.arguments {
			arguments = append(arguments, a.name+": "+a.literal)
		}
		if len(arguments) > 0 {
			text.WriteString("(" + strings.Join(arguments, ", ") + ")")
		}
	}
	return text.String() + strings.Repeat("}", len(q))
}
