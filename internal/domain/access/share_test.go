package access

import (
	"testing"

	"waypost/internal/domain/link"
	pb "waypost/proto"
)

func TestAShareReadsOnlyWhatItShows(t *testing.T) {
	menu := link.NewKey("", "menu")
	ofLink := Principal{Owner: "ana", Share: &Share{Link: menu}}
	ofTag := Principal{Owner: "ana", Share: &Share{Tag: "spring"}}
	for action := range rules {
		if May(ofLink, action, Resource{Owner: "ana"}) && action != ReadShared {
			t.Errorf("a share may do action %d", action)
		}
	}
	for _, c := range []struct {
		name  string
		who   Principal
		key   link.Key
		owner string
		want  bool
	}{
		{"its link", ofLink, menu, "ana", true},
		{"its link with a new owner", ofLink, menu, "ben", false},
		{"another link", ofLink, link.NewKey("", "other"), "ana", false},
		{"its code on another domain", ofLink, link.NewKey("go.example", "menu"), "ana", false},
		{"a link, as a tag's share", ofTag, menu, "ana", false},
	} {
		if got := MaySee(c.who, &pb.LinkEvent{Key: c.key.Proto(), Owner: c.owner}); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}
