package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"waypost/internal/app/datadir"
	"waypost/internal/app/node"
	"waypost/internal/base/atomicfile"
	"waypost/internal/base/flagsource"
	"waypost/internal/domain/secret"
	"waypost/internal/logs/regions"
)

func regionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "region", Short: "Set up, watch, re-seed and retire regions"}
	cmd.AddCommand(regionInitCommand(), regionAddCommand(), regionConfigCommand(), regionStatusCommand(),
		regionReseedCommand(), regionRetireCommand(), regionAdoptCommand())
	return cmd
}

func regionInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "init NAME=HOST[:PORT]...", Short: "Write the regions file, with the shared secret", Args: cobra.MinimumNArgs(1),
		Long: "Write the regions file. The first region is the default domain's home. A system that already runs\n" +
			"must be that first region: give its --data or --secret-file, so that it keeps its secret.",
		Example: "  waypost region init eu=eu.example us=us.example ap=ap1.example,ap2.example,ap3.example",
	}
	path := cmd.Flags().String("regions", "regions.toml", "the `file` to write")
	data := cmd.Flags().String("data", "./waypost-data", "data `folder` of a system that is to gain regions")
	secretFile := cmd.Flags().String("secret-file", "", "`file` with that system's cluster secret (default: in the data folder)")
	plaintext := cmd.Flags().Bool("plaintext", false, "link the regions without TLS")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := os.Stat(*path); err == nil {
			return fmt.Errorf("%s exists, and its secret must not be lost: use `waypost region add`", *path)
		}
		source := *secretFile
		if source == "" {
			source = datadir.Dir(*data).Secret()
		}
		root, err := secret.Load(source)
		note := "It has the secret from " + source + "."
		sourceWasNamed := *secretFile != "" || cmd.Flags().Changed("data")
		if errors.Is(err, fs.ErrNotExist) && !sourceWasNamed {
			root = secret.Generate()
			note = "It has a new secret."
		} else if err != nil {
			return err
		}
		return addRegions(cmd, &regions.File{Secret: root.Hex(), Plaintext: *plaintext}, *path, args, note)
	}
	return cmd
}

func regionAddCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "add NAME=HOST[:PORT]...", Short: "Add regions to the regions file", Args: cobra.MinimumNArgs(1)}
	path := cmd.Flags().String("regions", "regions.toml", "the regions `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := regions.Load(*path)
		if err != nil {
			return err
		}
		return addRegions(cmd, file, *path, args, "Running regions need a restart to see it.")
	}
	return cmd
}

func addRegions(cmd *cobra.Command, file *regions.File, path string, entries []string, note string) error {
	for _, entry := range entries {
		if err := file.Add(entry); err != nil {
			return err
		}
	}
	if err := file.Save(path); err != nil {
		return err
	}
	cmd.Printf("Wrote %s. %s Copy it to each region, privately, and start:\n\n", path, note)
	for _, region := range file.Regions {
		if region.RetiredTo == "" {
			cmd.Printf("  waypost serve --regions %s --region %s\n", shellQuote(path), region.Name)
		}
	}
	return nil
}

func regionConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "config", Short: "Print the settings of a region's external NATS server", Args: cobra.NoArgs,
		Long: "Print the settings of a region's external NATS server, to include in a file that sets its server_name,\n" +
			"listen and cluster. Run it on that server: its logs and certificates go into --data. It prints passwords.",
	}
	output := cmd.Flags().String("output", "", "write them to this `file`, which only its owner can read")
	flagsource.CommandLineOnly(cmd.Flags())
	var storage node.Storage
	cmd.Flags().StringVar(&storage.DataDir, "data", "./waypost-data", "the NATS server's `folder`")
	regionFlags(cmd.Flags(), &storage)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := node.NATSSettings(storage)
		if err != nil {
			return err
		}
		if *output != "" {
			return atomicfile.Write(*output, []byte(settings))
		}
		cmd.Print(settings)
		return nil
	}
	return cmd
}
