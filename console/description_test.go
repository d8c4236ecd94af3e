package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"testing"

	"waypost/internal/domain/api"
)

func readDescription(t *testing.T, into any) {
	t.Helper()
	_, _, ana := alone(t)
	response, err := http.Get(ana.Server + "/openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(into); err != nil {
		t.Fatal(err)
	}
}

func TestOptionalObjectsInRequestsCanBeNull(t *testing.T) {
	type schema struct {
		Ref  string `json:"$ref"`
		Type any
	}
	var description struct {
		Components struct {
			Schemas map[string]struct {
				Properties map[string]struct{ AnyOf []schema }
			}
		}
	}
	readDescription(t, &description)
	for _, request := range []string{"NewLink", "Edit"} {
		for field, name := range map[string]string{"utm": "UTM", "card": "Card"} {
			got := description.Components.Schemas[request].Properties[field].AnyOf
			if want := []schema{{Ref: "#/components/schemas/" + name}, {Type: "null"}}; !reflect.DeepEqual(got, want) {
				t.Errorf("%s.%s is any of %v, want %v", request, field, got, want)
			}
		}
	}
}

func TestTheWarningOfAQRCodeIsDescribed(t *testing.T) {
	var description struct {
		Paths map[string]map[string]struct {
			Responses map[string]struct {
				Headers map[string]struct{ Description string }
			}
		}
	}
	readDescription(t, &description)
	for _, path := range []string{"/v1/links/{code}/qr", "/v1/tags/{tag}/qr"} {
		if headers := description.Paths[path]["get"].Responses["200"].Headers; headers[api.WarningHeader].Description == "" {
			t.Errorf("%s has the headers %v", path, headers)
		}
	}
}

func TestEveryFieldHasAMeaning(t *testing.T) {
	type described struct{ Name, Description string }
	var description struct {
		Paths map[string]map[string]struct {
			Parameters []described
		}
		Components struct {
			Schemas map[string]struct{ Properties map[string]described }
		}
	}
	readDescription(t, &description)
	meanings := map[string]string{}
	for typeName, schema := range description.Components.Schemas {
		for name, field := range schema.Properties {
			meanings[typeName+"."+name] = field.Description
		}
	}
	for path, operations := range description.Paths {
		for method, operation := range operations {
			for _, parameter := range operation.Parameters {
				meanings[fmt.Sprintf("the parameter %s of %s %s", parameter.Name, method, path)] = parameter.Description
			}
		}
	}
	if meanings["Link.version"] == "" || meanings["the parameter limit of get /v1/links"] == "" {
		t.Fatalf("the description was not read as expected: %v", meanings)
	}
	for name, meaning := range meanings {
		if meaning == "" {
			t.Errorf("%s needs a doc tag", name)
		}
	}
}
