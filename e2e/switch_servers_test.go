//go:build servers

package e2e

import "testing"

func ownServerViews(t *testing.T) views {
	stores := ownStores(t)
	return views{{"cassandra", stores.CassandraURL()}, {"clickhouse", stores.ClickHouseURL()}}
}

func TestFromTheEmbeddedDefaultToTheServersAndBackUnderLoad(t *testing.T) {
	onServers := ownServerViews(t)
	m := beginMove(t)
	m.rebuild(onServers)
	m.switchTo(onServers)
	m.switchTo(views{})
	m.switchTo(onServers)
	m.finish()
}

func TestFromTheServersToNewFilesUnderLoad(t *testing.T) {
	onServers, files := ownServerViews(t), newFiles(t)
	m := beginMove(t)
	m.rebuild(onServers)
	m.switchTo(onServers)
	m.rebuild(files)
	m.switchTo(files)
	m.finish()
}
