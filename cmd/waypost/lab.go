package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"waypost/bench/lab"
)

func labCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "lab", Short: "Run several regions on this machine, and cut them apart"}
	dir := cmd.PersistentFlags().String("data", "./waypost-lab", "the lab's `folder`")
	order := func(use, short, done string, args int, choose func() lab.Order) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(args), RunE: func(cmd *cobra.Command, args []string) error {
			err := lab.Tell(cmd.Context(), *dir, choose(), append(args, "")[0])
			if err == nil {
				cmd.Println(done)
			}
			return err
		}}
	}
	var silent bool
	cut := order("cut REGION", "Cut a region off from all others", "Cut off.", 1, func() lab.Order {
		if silent {
			return lab.OrderCutSilently
		}
		return lab.OrderCut
	})
	cut.Flags().BoolVar(&silent, "silent", false, "hold traffic back instead of resetting connections")
	cmd.AddCommand(labUpCommand(dir), cut,
		order("heal", "End every cut", "Healed.", 0, func() lab.Order { return lab.OrderHeal }),
		order("restart REGION", "Stop a region's process and start it again", "Restarted.", 1, func() lab.Order { return lab.OrderRestart }))
	return cmd
}

func labUpCommand(dir *string) *cobra.Command {
	cmd := &cobra.Command{Use: "up [-- FLAGS OF SERVE]", Short: "Run the regions until Ctrl-C"}
	config, flags := lab.Config{}, cmd.Flags()
	flags.StringSliceVar(&config.Regions, "regions", []string{"eu", "us", "ap"}, "the regions' `names`; the first is the default domain's home")
	flags.IntVar(&config.BasePort, "base-port", 8080, "region i listens on this `port` + 10i, and on the next three")
	flags.DurationVar(&config.Delay, "delay", 40*time.Millisecond, "delay between regions, each way")
	flags.StringVar(&config.AdminKey, "admin-key", "", "admin `key` to use instead of a generated one")
	flags.StringVar(&config.Cassandra, "cassandra", "", "`hosts` on which each region gets a keyspace; a keyspace given here needs {region} in its name")
	flags.StringVar(&config.ClickHouse, "clickhouse", "", "`DSN` on which each region gets a database; a database given here needs {region} in its name")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return errors.New("name the regions with --regions eu,us,ap, and put flags for serve after --")
		}
		config.Dir, config.ServeArgs, config.Out = *dir, args, cmd.OutOrStdout()
		return lab.Up(cmd.Context(), config)
	}
	return cmd
}
