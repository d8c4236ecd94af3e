// Demo runs Waypost on a few weeks of generated traffic, in a temporary folder that it removes at the end.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"waypost/bench/generated"
	"waypost/internal/app/client"
	"waypost/internal/app/node"
)

func main() {
	config := node.Config{
		Roles: node.AllRoles, CacheBytes: 64 << 20, HotRate: 100, CreateRate: 100, CreateBurst: 1000, AdminCreateRate: 10_000,
		DetailRetention: 90 * 24 * time.Hour, ConversionWindow: 90 * 24 * time.Hour,
		Version: "demo", Notice: "A demo: these links and their clicks are generated.",
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	flag.StringVar(&config.Listen, "listen", "127.0.0.1:8090", "address for visitors")
	flag.StringVar(&config.APIListen, "api-listen", "127.0.0.1:8091", "address of the dashboard")
	flag.StringVar(&config.OpsListen, "ops-listen", "127.0.0.1:8092", "address of the metrics")
	flag.Parse()
	if err := run(config); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(config node.Config) (err error) {
	config.DataDir, err = os.MkdirTemp("", "waypost-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(config.DataDir)) }()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var seedErr error
	err = node.Run(ctx, config, func(started node.Started) {
		fmt.Println("Generating traffic.")
		seedErr = seed(ctx, config, client.New(started.APIURL, started.AdminKey))
		if seedErr != nil {
			stop()
			return
		}
		fmt.Printf("Open %s/ and sign in with %s\nIts data is in %s until Ctrl-C.\n", started.APIURL, started.AdminKey, config.DataDir)
	})
	return errors.Join(err, seedErr)
}

func seed(ctx context.Context, config node.Config, admin *client.Client) error {
	system, err := node.Attach(ctx, config.Storage, config.Logger)
	if err != nil {
		return err
	}
	defer system.Close()
	codes, err := generated.Links(ctx, system.Mesh.Local)
	if err != nil {
		return err
	}
	if err := generated.Misprints(ctx, system.Mesh); err != nil {
		return err
	}
	return generated.Traffic{Codes: codes, Days: 63, PerDay: 900}.Publish(ctx, system.Mesh.Local, admin)
}
