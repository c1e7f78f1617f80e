package dagger

import (
	"encoding/json"
	"slices"
	"strings"
)

// chain is a query in which each field selects one more.
type chain []link

type link struct {
	name      string
	arguments []argument
}

// argument has its value as GraphQL. Ids are literals too, since their type as variables has changed between engines.
type argument struct{ name, literal string }

// arg relies on GraphQL spelling strings, numbers, booleans and lists as JSON does.
func arg[T string | []string | int | bool](name string, value T) argument {
	// None of these types can fail.
	literal, _ := json.Marshal(value)
	return argument{name, string(literal)}
}

func field(name string, arguments ...argument) chain { return chain{{name, arguments}} }

func (c chain) then(name string, arguments ...argument) chain {
	return slices.Concat(c, field(name, arguments...))
}

func (c chain) String() string {
	var query strings.Builder
	for _, link := range c {
		query.WriteString("{" + link.name)
		var arguments []string
		for _, a := range link.arguments {
			arguments = append(arguments, a.name+": "+a.literal)
		}
		if len(arguments) > 0 {
			query.WriteString("(" + strings.Join(arguments, ", ") + ")")
		}
	}
	return query.String() + strings.Repeat("}", len(c))
}
