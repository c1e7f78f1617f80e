package catalog

// Formats that change what the server's decoder accepts.
const (
	FormatInt32       = "int32"
	FormatByte        = "byte"
	FormatDateTime    = "date-time"
	FormatIntOrString = "int-or-string"
	// FormatQuantity is Sluice's own: OpenAPI says only "a string or a number".
	FormatQuantity = "quantity"
)

// Schema describes a Go type of the server. One with no Ref, Type or Format admits any value.
type Schema struct {
	// Ref names the definition that stands for this schema.
	Ref                  string             `json:"$ref,omitempty"`
	Type                 string             `json:"type,omitempty"`
	Format               string             `json:"format,omitempty"`
	Enum                 []string           `json:"enum,omitempty"`
	Required             []string           `json:"required,omitempty"`
	Items                *Schema            `json:"items,omitempty"`
	Properties           map[string]*Schema `json:"properties,omitempty"`
	AdditionalProperties *Schema            `json:"additionalProperties,omitempty"`
}
