package decide

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "waypost/proto"
)

func TestRulesAreRespelledAndNamed(t *testing.T) {
	for given, want := range map[string]string{
		`rules{countries:[" de","uk"] devices:"TV" systems:"ios" languages:"pt_BR" days:"Mon" long_url:"a.example/"}`: `rules{name:"rule-1"
			countries:["DE","GB"] devices:"tv" systems:"iOS" languages:"pt-br" days:"mon" ` + storedURL + `}`,
		// A generated name never takes one that a later rule asks for.
		`rules{` + storedURL + `} rules{name:" rule-1 " split{weight:1 ` + storedURL + `} split{name:"a" ` + storedURL + `}}`: `rules{name:"rule-2" ` + storedURL + `}
			rules{name:"rule-1" split{name:"b" weight:1 ` + storedURL + `} split{name:"a" ` + storedURL + `}}`,
	} {
		settings := fromText(t, &pb.LinkSettings{}, given)
		got, err := settingsContext(t).checkRules(settings.GetRules())
		if err != nil || !proto.Equal(&pb.LinkSettings{Rules: got}, fromText(t, &pb.LinkSettings{}, want)) {
			t.Errorf("%s: got %v, %v", given, got, err)
		}
		if !proto.Equal(settings, fromText(t, &pb.LinkSettings{}, given)) {
			t.Errorf("%s: the argument was changed", given)
		}
	}
}

func TestVariantNamesGoOnAfterZ(t *testing.T) {
	given := fromText(t, &pb.LinkSettings{}, strings.Repeat(`rules{`+strings.Repeat(`split{weight:1 `+storedURL+`}`, 20)+`}`, 2))
	got, err := settingsContext(t).checkRules(given.GetRules())
	if err != nil {
		t.Fatal(err)
	}
	if split := got[1].GetSplit(); split[5].GetName() != "z" || split[6].GetName() != "a'" {
		t.Errorf("got %v", split)
	}
}

func TestInvalidRulesAreRefused(t *testing.T) {
	var elevenParameters string
	for i := range 11 {
		elevenParameters += fmt.Sprintf(`query{key:"p%d"} `, i)
	}
	for _, c := range []struct{ rule, field, cause string }{
		{storedURL + `countries:"DEU"`, "", "two-letter"},
		{storedURL + `countries:"EU"`, "", "two-letter"},
		{storedURL + strings.Repeat(`countries:"DE" `, 251), "", "250"},
		{storedURL + `devices:"watch"`, "", "desktop, mobile"},
		{storedURL + `systems:"DOS"`, "", "Android"},
		{storedURL + `languages:"german"`, "", "pt-BR"},
		{storedURL + `days:"monday"`, "", "sun, mon"},
		{storedURL + `query{value:"x"}`, "", "each with a name"},
		{storedURL + `query{key:"` + strings.Repeat("a", 257) + `"}`, "", "256"},
		{storedURL + elevenParameters, "", "up to 10"},
		{storedURL + `from{seconds:5} to{seconds:5}`, "", "before to"},
		{storedURL + `hours:"9 to 5"`, "", "09:00-17:00"},
		{storedURL + `hours:"09:00-09:00"`, "", "09:00-17:00"},
		{storedURL + `tz:"UTC"`, "", "needs days or hours"},
		{storedURL + `days:"mon" tz:"Local"`, "", "IANA"},
		{storedURL + `name:"fallback"`, "", "reserved"},
		{storedURL + `name:"first"`, "", "twice"},
		{storedURL + `name:"` + strings.Repeat("a", 65) + `"`, "", "64"},
		{``, "", "either"},
		{storedURL + `split{weight:1 ` + storedURL + `}`, "", "either"},
		{`long_url:"go.example/x"`, ".long_url", "loop"},
		{`split{` + storedURL + `}`, ".split", "above 0"},
		{strings.Repeat(`split{weight:1 `+storedURL+`}`, 21), ".split", "20"},
		{`split{weight:1000001 ` + storedURL + `}`, ".split[0].weight", "1000000"},
		{`split{weight:1 ` + storedURL + `} split{long_url:"javascript:1"}`, ".split[1].long_url", "javascript"},
	} {
		given := fromText(t, &pb.LinkSettings{}, `rules{name:"first" `+storedURL+`} rules{`+c.rule+`}`)
		_, err := settingsContext(t).checkRules(given.GetRules())
		expectInvalid(t, c.rule, err, "rules[1]"+c.field, c.cause)
	}
	_, err := settingsContext(t).checkRules(make([]*pb.Rule, 51))
	expectInvalid(t, "51 rules", err, "rules", "50")
}
