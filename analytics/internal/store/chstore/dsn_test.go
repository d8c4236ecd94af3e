package chstore

import (
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOurParametersStayOutOfTheSettings(t *testing.T) {
	server := httptest.NewTLSServer(nil) // only for its certificate
	server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := parseDSN("clickhouse://ana:p%40ss@a:9440,b:9440?secure=true&cluster=main&ca="+ca, 7)
	if err != nil {
		t.Fatal(err)
	}
	o := got.options
	if got.database != "waypost_r7" || got.cluster != "main" || o.Auth.Password != "p@ss" || len(o.Addr) != 2 ||
		o.TLS.RootCAs == nil || o.Settings["cluster"] != nil || o.Settings["ca"] != nil {
		t.Errorf("got %+v", got)
	}
}

func TestABadDSNIsRefusedWithoutItsPassword(t *testing.T) {
	for _, dsn := range []string{
		"ana:hunter2@host", "http://ana:hunter2@host", "clickhouse://ana:hunter2%zz@host", "clickhouse://ana:hunter2/x@host",
		"clickhouse://ana:2222?hunter2@host", "clickhouse://ana:2222#hunter2@host", "clickhouse://ana:hunter2@host/a`b",
		"clickhouse://host?password=hunter2&dial_timeout=soon", "clickhouse://ana:hunter2@host?cluster=a'b",
		"clickhouse://ana:hunter2@host?ca=ca.pem", "clickhouse://ana:hunter2@host?secure=true&ca=absent.pem",
	} {
		if _, err := parseDSN(dsn, 0); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
}
