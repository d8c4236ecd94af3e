package cassandrastore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"waypost/internal/base/retry"
)

const (
	queryTimeout   = time.Second
	connectTimeout = 3 * time.Second
	// secondNodeAfter is all that a silent node costs a read by key.
	secondNodeAfter = 100 * time.Millisecond
	probeEvery      = 500 * time.Millisecond
	// provenFor is how long an answer makes probes needless. Views read their checkpoints more often.
	provenFor = 1500 * time.Millisecond
	// deadAfter is the number of failed probes in a row at which the session is replaced.
	deadAfter = 3
)

// ErrUnreachable means that no node answered, which waiting can cure.
var ErrUnreachable = errors.New("cannot reach Cassandra")

// cluster replaces the driver's defaults, which cross data centres and wait for 11 seconds.
func (a address) cluster(logger *slog.Logger) (*gocql.ClusterConfig, error) {
	cluster := gocql.NewCluster(a.hosts...)
	cluster.Port = a.port
	cluster.ProtoVersion = 4
	cluster.Consistency = gocql.LocalQuorum
	cluster.Timeout = queryTimeout
	cluster.ConnectTimeout = connectTimeout
	cluster.ReconnectInterval = time.Second
	// One try: a new session waits for every node, and one that is down is tried again each second anyway.
	cluster.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	// Each retry goes to the next node. It is safe, because every statement here is idempotent.
	cluster.RetryPolicy = &gocql.SimpleRetryPolicy{NumRetries: 2}
	cluster.DefaultIdempotence = true
	cluster.Logger = slog.NewLogLogger(logger.With("part", "gocql").Handler(), slog.LevelDebug)
	if a.dataCentre != "" {
		// The policy alone would fall back to other data centres.
		cluster.HostFilter = gocql.DataCentreHostFilter(a.dataCentre)
	}
	if a.user != "" {
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: a.user, Password: a.password}
	}
	if a.tls {
		config, err := a.files.Load()
		if err != nil {
			return nil, err
		}
		cluster.HostDialer = newTLSDialer(config, a.hosts, logger)
	}
	return cluster, nil
}

func (a address) connect(cluster *gocql.ClusterConfig) (*gocql.Session, error) {
	session, err := cluster.CreateSession()
	if err == nil {
		return session, nil
	}
	hosts := strings.Join(a.hosts, ",")
	// The driver keeps only the text of the cause.
	for _, refusal := range []string{"authentication", "password", "tls:", "x509:"} {
		if strings.Contains(err.Error(), refusal) {
			return nil, fmt.Errorf("sign in to Cassandra at %s: %w", hosts, err)
		}
	}
	if a.dataCentre != "" {
		hosts += " in the data centre " + a.dataCentre
	}
	return nil, fmt.Errorf("%w at %s: %w", ErrUnreachable, hosts, err)
}

func (s *Store) newSession() (*gocql.Session, error) {
	cluster, err := s.address.cluster(s.logger)
	if err != nil {
		return nil, err
	}
	cluster.Keyspace = s.address.keyspace
	// A new policy each time: sessions cannot share one.
	cluster.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(
		gocql.DCAwareRoundRobinPolicy(s.address.dataCentre), gocql.ShuffleReplicas())
	return s.address.connect(cluster)
}

// keepAlive replaces a session that stays dead: after every node was down, the driver can fail
// to reconnect for good.
func (s *Store) keepAlive(ctx context.Context) {
	for failures := 0; retry.Pause(ctx, probeEvery); {
		if s.isAlive(ctx) {
			failures = 0
			continue
		}
		failures++
		if failures < deadAfter {
			continue
		}
		retry.Forever(ctx, s.logger, "reconnect to Cassandra", func() error {
			fresh, err := s.newSession()
			if err == nil {
				s.session.Swap(fresh).Close()
			}
			return err
		})
		failures = 0
	}
}

func (s *Store) isAlive(ctx context.Context) bool {
	if at := s.answeredAt.Load(); at != nil && time.Since(*at) < provenFor {
		return true
	}
	return s.query(ctx, `SELECT key FROM system.local`).Consistency(gocql.LocalOne).Exec() == nil
}
