package analytics_test

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/encoding/protodelim"

	"waypost/analytics"
	"waypost/analytics/internal/store/storetest"
	"waypost/internal/domain/dimension"
	pb "waypost/proto"
)

func TestABackupWithANewerBuildsDimensionIsReadable(t *testing.T) {
	details, shares := storetest.OtherBuild(dimension.Count+1, 7)
	part := &pb.SavedPart{Key: &pb.LinkKey{Code: "menu"}, Width: 1, Start: 1, Clicks: 7, Details: details, Shares: shares}
	var backup bytes.Buffer
	if _, err := protodelim.MarshalTo(&backup, &pb.SavedStats{Entry: &pb.SavedStats_Part{Part: part}}); err != nil {
		t.Fatal(err)
	}
	if err := analytics.CheckSaved(t.Context(), &backup); err != nil {
		t.Error(err)
	}
}
