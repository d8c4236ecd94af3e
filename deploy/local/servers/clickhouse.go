package servers

import (
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/ClickHouse/clickhouse-go/v2"

	"waypost/internal/testing/rig"
)

// chDB is ClickHouse's own build of its engine as a library.
const (
	chdbVersion = "26.7.3-stable.1"
	chdbSHA512  = "XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw=="
)

// callLibrary runs clickhouse-local from the library that its first argument names.
const callLibrary = `import ctypes, os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
args = [os.fsencode(a) for a in sys.argv[1:]]
ctypes.CDLL(sys.argv[1]).chdb_query_cmdline(len(args), (ctypes.c_char_p * len(args))(*args))`

// ClickHouse starts clickhouse-local with its data in dir, listening for the native protocol.
// It asks for no password. A clickhouse binary on PATH is preferred to the library.
// It crashes if a client connects to a database that does not exist.
func ClickHouse(ctx context.Context, dir string) (*Server, error) {
	return startClickHouse(ctx, dir, clickhouse.Auth{})
}

// ClickHouseWithPassword is ClickHouse with a further user, whom its URL names. It crashes after refusing a login.
func ClickHouseWithPassword(ctx context.Context, dir, user, password string) (*Server, error) {
	usersFile, configFile := filepath.Join(dir, "users.xml"), filepath.Join(dir, "config.xml")
	// The engine runs its own query as the user "default", who can have no password.
	users := fmt.Sprintf(`<clickhouse><profiles><default/></profiles><users>
		<default><password/></default>
		<%s><password_sha256_hex>%x</password_sha256_hex></%[1]s>
		</users></clickhouse>`, user, sha256.Sum256([]byte(password)))
	if err := os.WriteFile(usersFile, []byte(users), 0o600); err != nil {
		return nil, err
	}
	if err := os.WriteFile(configFile, []byte("<clickhouse><users_config>"+usersFile+"</users_config></clickhouse>"), 0o600); err != nil {
		return nil, err
	}
	return startClickHouse(ctx, filepath.Join(dir, "data"), clickhouse.Auth{Username: user, Password: password}, "--config-file="+configFile)
}

func startClickHouse(ctx context.Context, dir string, login clickhouse.Auth, args ...string) (*Server, error) {
	command, err := clickhouseLocal(ctx)
	if err != nil {
		return nil, err
	}
	command.Args = append(command.Args, args...)
	address, err := rig.FreeAddress()
	if err != nil {
		return nil, err
	}
	back, err := rig.FreeAddress()
	if err != nil {
		return nil, err
	}
	command.Args = append(command.Args, "--path="+dir, "--listen_host=127.0.0.1", fmt.Sprint("--tcp_port=", back.Port),
		"--logger.console", "--log-level=fatal", // It ignores --logger.level, and would trace every query.
		"--query=SYSTEM START LISTEN TCP; SELECT sleep(1) FROM system.numbers SETTINGS max_block_size=1 FORMAT Null",
		// Unlike a server, it queues only four parts for merges and mutations, and sleeps whenever that queue
		// is full. A mutation of 60 small parts then takes seconds.
		"--", "--background_merges_mutations_concurrency_ratio=64")
	dsn := url.URL{Scheme: "clickhouse", Host: address.String()}
	if login.Username != "" {
		dsn.User = url.UserPassword(login.Username, login.Password)
	}
	server := &Server{
		URL: dsn.String(), name: "ClickHouse", command: command, front: address, back: back,
		ping: func(ctx context.Context) error {
			conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{address.String()}, Auth: login})
			if err != nil {
				return err
			}
			return errors.Join(conn.Ping(ctx), conn.Close())
		},
	}
	return server, server.Start(ctx)
}

func clickhouseLocal(ctx context.Context) (rig.Command, error) {
	if binary, err := exec.LookPath("clickhouse"); err == nil {
		return rig.Command{Path: binary, Args: []string{"local"}}, nil
	}
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return rig.Command{}, errors.New("the pinned ClickHouse is for Linux on x86-64: put a clickhouse binary, version 26.7 or later, on PATH")
	}
	python, err := findProgram("python3", "python3")
	if err != nil {
		return rig.Command{}, err
	}
	dir, err := cached("chdb-"+chdbVersion, func(into string) error { return fetchChDB(ctx, into) })
	return rig.Command{Path: python, Args: []string{"-c", callLibrary, filepath.Join(dir, "package", "libchdb.so")}}, err
}

func fetchChDB(ctx context.Context, into string) error {
	npm, err := findProgram("npm", "npm")
	if err != nil {
		return err
	}
	if err := run(ctx, into, npm, "pack", "--silent", "@chdb/lib-linux-x64-gnu@"+chdbVersion); err != nil {
		return err
	}
	archive, err := os.Open(filepath.Join(into, "chdb-lib-linux-x64-gnu-"+chdbVersion+".tgz"))
	if err != nil {
		return err
	}
	defer func() {
		_ = archive.Close()
		_ = os.Remove(archive.Name())
	}()
	sum := sha512.New()
	if _, err := io.Copy(sum, archive); err != nil {
		return err
	}
	if base64.StdEncoding.EncodeToString(sum.Sum(nil)) != chdbSHA512 {
		return errors.New("the download does not match its pinned checksum")
	}
	return run(ctx, into, "tar", "-xzf", archive.Name(), "package/libchdb.so")
}
