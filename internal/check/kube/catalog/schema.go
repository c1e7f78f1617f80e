package catalog

// Formats that change what the server's decoder accepts.
const (
	FormatInt32       = "int32"
	FormatByte        = "byte"
	FormatDateTime    = "date-time"
	FormatIntOrString = "int-or-string"
	// FormatQuantity is Sluice's own format, because OpenAPI only describes a quantity as a string or a number.
	FormatQuantity = "quantity"
)

// Schema describes one of the API server's Go types. A Schema with no Ref, Type or Format allows any value.
type Schema struct {
	// Ref names the definition to use instead of this schema.
	Ref                  string             `json:"$ref,omitempty"`
	Type                 string             `json:"type,omitempty"`
	Format               string             `json:"format,omitempty"`
	Enum                 []string           `json:"enum,omitempty"`
	Required             []string           `json:"required,omitempty"`
	Items                *Schema            `json:"items,omitempty"`
	Properties           map[string]*Schema `json:"properties,omitempty"`
	AdditionalProperties *Schema            `json:"additionalProperties,omitempty"`
}
