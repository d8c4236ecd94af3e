package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTheCommandLineChoosesWhatIsRestored(t *testing.T) {
	u, folder := begin(t), t.TempDir()
	data, config := filepath.Join(folder, "data"), filepath.Join(folder, "waypost.toml")
	check(t, os.WriteFile(config, []byte("data = '"+data+"'\n"), 0o600))
	code := u.shorten(somewhere)
	check(t, u.Delete(t.Context(), code))
	undelete := shared.CLI(u.Key, "restore", code, "--config", config)
	undelete.Env = append(undelete.Env, "WAYPOST_DATA="+data)
	endsWith(t, undelete, 0, code)
	u.leadsTo("/"+code, somewhere)

	const both = "`waypost restore CODE [VERSION]` brings back a link, and `waypost restore --data DIR SOURCE` a backup"
	endsWith(t, program.Command("restore", "--config", config, config), 1, both)
	endsWith(t, shared.CLI(u.Key, "restore", "--data", data, code), 1, "do not go together", both)
	foreign := program.Command("restore", "--data", data, config)
	foreign.Env = []string{"WAYPOST_KEY=" + u.Key, "WAYPOST_SERVER=" + shared.APIURL}
	endsWith(t, foreign, 1, "not a Waypost backup")
	if _, err := os.Stat(data); err == nil {
		t.Error("a refused restore made the data folder")
	}
}
