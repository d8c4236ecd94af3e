package cli

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"waypost/internal/domain/api"
	pb "waypost/proto"
)

func TestFlagsBecomeTheRequest(t *testing.T) {
	for args, want := range map[string]string{
		``: `{}`,
		`--title= --tag= --forward-query --max-clicks=0 --rules=[]`:      `{"title":"","tags":[],"forward_query":true,"max_clicks":0,"rules":[]}`,
		`--tag=a,b --tag=c --ttl-days=2 --redirect-status=301 --confirm`: `{"tags":["a","b","c"],"ttl_days":2,"redirect_status":301,"confirm":true}`,
		`--starts-at=2030-01-31T18:00:00Z --utm=term=a,b --password=-`:   `{"starts_at":"2030-01-31T18:00:00Z","utm":{"term":"a,b"},"password":"sesame"}`,
		"--title=a\xff":         `"a\xff" is not valid UTF-8`,
		"--password=secret\xff": `--password is not valid UTF-8`,
	} {
		flags := addSettingFlags(&cobra.Command{})
		if err := flags.Parse(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		var edit api.Edit
		err := flags.readInto(&edit, strings.NewReader("sesame\r\n"))
		got, _ := json.Marshal(edit)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestEveryFlagHasASupportedType(t *testing.T) {
	flags := addSettingFlags(&cobra.Command{})
	for _, setting := range api.Settings {
		if setting.Flag == "" {
			continue
		}
		if _, err := flags.valueOf(setting, nil); errors.Is(err, errors.ErrUnsupported) {
			t.Error(err)
		}
	}
}

func TestHistoryNamesWhatChanged(t *testing.T) {
	var before, after api.Link
	before.SetSettings(&pb.LinkSettings{LongUrl: "u", Title: "t", RedirectStatus: 301, Rules: []*pb.Rule{{Name: "a"}, {Name: "b"}}})
	after.SetSettings(&pb.LinkSettings{LongUrl: "u", DropQuery: true, PasswordHash: "h", Rules: []*pb.Rule{{Name: "b"}}})
	const want = `no title; forward query no; redirect status 302; password set; rule 1 {"name":"b"}; no rule 2`
	if got := differences(&before, &after); got != want {
		t.Errorf("got %s", got)
	}
}
