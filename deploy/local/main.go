//go:build unix

// Local starts Cassandra and ClickHouse on loopback, runs a command with their addresses in
// WAYPOST_CASSANDRA and WAYPOST_CLICKHOUSE, and stops them again. Without a command it waits for Ctrl-C.
// With --cluster it starts three Cassandra nodes, and three NATS servers for WAYPOST_NATS.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"waypost/deploy/local/servers"
)

func main() {
	data := flag.String("data", "", "`folder` that keeps the servers' data (default: a temporary one)")
	cluster := flag.Bool("cluster", false, "start three nodes of Cassandra, and three of NATS")
	fetch := flag.Bool("fetch", false, "only download the servers")
	flag.Parse()
	var err error
	if *fetch {
		err = servers.Fetch(context.Background())
	} else {
		err = run(*data, *cluster, flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "local:", err)
		os.Exit(1)
	}
}

func run(data string, cluster bool, command []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if data == "" {
		data, err = os.MkdirTemp("", "waypost-servers-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(data)) }()
	}
	data, err = filepath.Abs(data)
	if err != nil {
		return err
	}
	start := servers.Both
	if cluster {
		start = servers.Clusters
	}
	addresses, stopServers, err := start(ctx, data)
	if err != nil {
		return err
	}
	defer stopServers()
	fmt.Println("export", strings.Join(addresses, " "))
	if len(command) == 0 {
		<-ctx.Done()
		return nil
	}
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Env = append(os.Environ(), addresses...)
	child.Stdout = os.Stdout
	child.Stderr = os.Stderr
	// In its own process group the child gets only our SIGTERM, and not the terminal's Ctrl-C as well.
	// A second signal would abort its graceful stop.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.Cancel = func() error { return syscall.Kill(-child.Process.Pid, syscall.SIGTERM) }
	if err := child.Run(); err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%s: %w", command[0], err)
	}
	return nil
}
