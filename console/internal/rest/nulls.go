package rest

import (
	"slices"

	"github.com/danielgtaylor/huma/v2"
)

// allowNulls describes what parse.JSON does: at any depth, an optional member can be null.
func allowNulls(registry huma.Registry, schema *huma.Schema) {
	if schema.Items != nil {
		allowNulls(registry, schema.Items)
	}
	if schema.Ref != "" {
		schema = registry.SchemaFromRef(schema.Ref)
	}
	for name, member := range schema.Properties {
		allowNulls(registry, member)
		switch {
		case slices.Contains(schema.Required, name) || member.AnyOf != nil:
		case member.Ref != "":
			member.AnyOf, member.Ref = []*huma.Schema{{Ref: member.Ref}, {Type: "null"}}, ""
		case member.Type == "": // Any JSON value is allowed, and so null already is.
		default:
			member.Nullable = true
			if member.Enum != nil && !slices.Contains(member.Enum, nil) {
				member.Enum = append(member.Enum, nil)
			}
		}
	}
}
