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
	// orderCommand makes a command that sends one order to the running lab, and then prints done.
	orderCommand := func(use, short, done string, argCount int, order func() lab.Order) *cobra.Command {
		command := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(argCount)}
		command.RunE = func(cmd *cobra.Command, _ []string) error {
			region := cmd.Flags().Arg(0)
			if err := lab.Tell(cmd.Context(), *dir, order(), region); err != nil {
				return err
			}
			cmd.Println(done)
			return nil
		}
		return command
	}
	var silent bool
	cut := orderCommand("cut REGION", "Cut a region off from all others", "Cut off.", 1, func() lab.Order {
		if silent {
			return lab.OrderCutSilently
		}
		return lab.OrderCut
	})
	cut.Flags().BoolVar(&silent, "silent", false, "hold traffic back instead of resetting connections")
	heal := orderCommand("heal", "End every cut", "Healed.", 0, func() lab.Order { return lab.OrderHeal })
	restart := orderCommand("restart REGION", "Stop a region's process and start it again", "Restarted.", 1,
		func() lab.Order { return lab.OrderRestart })
	cmd.AddCommand(labUpCommand(dir), cut, heal, restart)
	return cmd
}

func labUpCommand(dir *string) *cobra.Command {
	cmd := &cobra.Command{Use: "up [-- FLAGS OF SERVE]", Short: "Run the regions until Ctrl-C"}
	config := lab.Config{}
	flags := cmd.Flags()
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
		config.Dir = *dir
		config.ServeArgs = args
		config.Out = cmd.OutOrStdout()
		return lab.Up(cmd.Context(), config)
	}
	return cmd
}
