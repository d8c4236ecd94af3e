package rig

import "testing"

// StoresDoNotMatter marks a test whose outcome is the same on any store. With -short it is skipped on the
// servers, so it must be one that also runs on the embedded stores.
func StoresDoNotMatter(t testing.TB) {
	t.Helper()
	if onServers && testing.Short() {
		t.Skip("-short leaves this test to the embedded stores")
	}
}
