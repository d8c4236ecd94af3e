package rig

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"waypost/internal/domain/secret"
)

// Cluster is a region whose roles are processes of their own, on an external NATS.
type Cluster struct {
	// StartWithin is as in Options.
	StartWithin time.Duration

	NATS     *NATS
	Stores   Stores
	Secret   secret.Root
	AdminKey string
	Members  []*System

	program    *Program
	secretFile string
}

// NewCluster makes the secret and the admin key that the members share. The caller closes the NATS and drops the stores.
func (p *Program) NewCluster(nats *NATS, stores Stores) (*Cluster, error) {
	dir, err := os.MkdirTemp(p.dir, "cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		NATS: nats, Stores: stores, Secret: secret.Generate(), AdminKey: rand.Text(),
		program: p, secretFile: filepath.Join(dir, "secret"),
	}
	return c, c.Secret.Save(c.secretFile)
}

// Start starts a process for each value of --roles, all at once, and returns them in that order.
func (c *Cluster) Start(roles []string, args ...string) ([]*System, error) {
	members := make([]*System, len(roles))
	failures := make([]error, len(roles))
	var starting sync.WaitGroup
	for i, role := range roles {
		flags := slices.Concat([]string{"--roles", role, "--base-url", "https://s.example"}, c.logArgs(), args)
		starting.Go(func() {
			members[i], failures[i] = c.program.Serve(Options{Stores: &c.Stores, AdminKey: c.AdminKey, Args: flags, StartWithin: c.StartWithin})
		})
	}
	starting.Wait()
	for _, member := range members {
		if member != nil {
			c.Members = append(c.Members, member)
		}
	}
	return members, errors.Join(failures...)
}

// Command describes an operator's command on this cluster.
func (c *Cluster) Command(args ...string) Command {
	return c.program.Command(slices.Concat(args, c.logArgs(), c.Stores.Args())...)
}

func (c *Cluster) logArgs() []string { return append(c.NATS.Args(), "--secret-file", c.secretFile) }

// Close stops the members that still run. It reports an unclean exit or a data race.
func (c *Cluster) Close() (err error) {
	for _, member := range c.Members {
		if member.killed {
			continue
		}
		err = errors.Join(err, member.Close())
	}
	return err
}
