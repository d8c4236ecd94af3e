package control

import (
	"testing"

	pb "waypost/proto"
)

func TestSettleCodeStyle(t *testing.T) {
	domains := Domains{"go.example": {CodeStyle: "short"}}
	for _, c := range []struct {
		create         *pb.CreateLink
		style          string
		local, refused bool
	}{
		{create: &pb.CreateLink{}, local: true},
		{create: &pb.CreateLink{CodeStyle: "random"}, style: "random"},
		{create: &pb.CreateLink{Alias: new("")}},
		{create: &pb.CreateLink{Reuse: true}},
		{create: &pb.CreateLink{Domain: "go.example"}, style: "short"},
		{create: &pb.CreateLink{Domain: "go.example", Alias: new("a")}, style: "short"},
		{create: &pb.CreateLink{Domain: "go.example", CodeStyle: "snowflake"}, style: "snowflake", local: true},
		{create: &pb.CreateLink{Alias: new("a"), CodeStyle: "short"}, style: "short", refused: true},
		{create: &pb.CreateLink{Reuse: true, CodeStyle: "snowflake"}, style: "snowflake", refused: true},
	} {
		err := domains.SettleCodeStyle(c.create)
		if (err != nil) != c.refused || c.create.GetCodeStyle() != c.style || MintedLocally(c.create) != c.local {
			t.Errorf("%+v: error %v, minted locally %t", c, err, MintedLocally(c.create))
		}
	}
}
