package servers

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"waypost/internal/testing/rig"
)

// cassandraVersion must match pom.xml.
const cassandraVersion = "5.0.9"

//go:embed pom.xml
var cassandraPOM []byte

const cassandraSettings = `cluster_name: waypost-local
num_tokens: 1
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
commitlog_sync: periodic
commitlog_sync_period: 10s
listen_address: %[1]s
rpc_address: %[1]s
native_transport_port: %[2]d
storage_port: %[3]d
seed_provider: [{class_name: org.apache.cassandra.locator.SimpleSeedProvider, parameters: [{seeds: "%[4]s"}]}]
storage_compatibility_mode: NONE
auto_snapshot: false
`

const cassandraLogging = `<configuration>
<appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%level %msg%n</pattern></encoder></appender>
<root level="WARN"><appender-ref ref="out"/></root>
</configuration>`

// The JDK's internals that Cassandra 5 reaches into on Java 17.
const openPackages = `java.base/java.io java.base/java.lang java.base/java.lang.module java.base/java.lang.ref
java.base/java.lang.reflect java.base/java.math java.base/java.net java.base/java.nio java.base/java.util
java.base/java.util.concurrent java.base/java.util.concurrent.atomic java.base/jdk.internal.loader
java.base/jdk.internal.math java.base/jdk.internal.misc java.base/jdk.internal.module java.base/jdk.internal.ref
java.base/jdk.internal.reflect java.base/jdk.internal.util java.base/sun.nio.ch java.rmi/sun.rmi.registry
java.rmi/sun.rmi.server java.management.rmi/com.sun.jmx.remote.internal.rmi java.sql/java.sql
jdk.management/com.sun.management.internal jdk.unsupported/sun.misc`

// cassandraPorts are the same on every node of a cluster.
type cassandraPorts struct{ Clients, Peers int }

func freeCassandraPorts() (cassandraPorts, error) {
	clients, err := rig.FreeAddress()
	if err != nil {
		return cassandraPorts{}, err
	}
	peers, err := rig.FreeAddress()
	if err != nil {
		return cassandraPorts{}, err
	}
	return cassandraPorts{Clients: clients.Port, Peers: peers.Port}, nil
}

// cassandraNode describes a node, alone or in a cluster.
type cassandraNode struct {
	dir       string
	host      Host
	ports     cassandraPorts
	seeds     []string // IP addresses
	settings  []string // lines of cassandra.yaml
	javaFlags []string
}

// Cassandra starts a one-node cluster with its data in dir. Further settings are lines of cassandra.yaml.
func Cassandra(ctx context.Context, dir string, further ...string) (*Server, error) {
	ports, err := freeCassandraPorts()
	if err != nil {
		return nil, err
	}
	node := cassandraNode{
		dir: dir, host: Host{IP: "127.0.0.1"}, ports: ports, seeds: []string{"127.0.0.1"}, settings: further,
		javaFlags: []string{
			"-Xms1G", "-Xmx1G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=10",
			// A single node has no peer to wait for. The saved ring is ignored, since it has the last run's port.
			"-Dcassandra.ring_delay_ms=0", "-Dcassandra.load_ring_state=false",
		},
	}
	server, err := node.prepare(ctx)
	if err != nil {
		return nil, err
	}
	return server, server.Start(ctx)
}

// prepare writes the node's settings, and returns a server that is yet to be started.
func (n cassandraNode) prepare(ctx context.Context) (*Server, error) {
	java, err := findJava17()
	if err != nil {
		return nil, err
	}
	jars, err := cached("cassandra-"+cassandraVersion, func(into string) error { return fetchCassandra(ctx, into) })
	if err != nil {
		return nil, err
	}
	settings := fmt.Sprintf(cassandraSettings, n.host.IP, n.ports.Clients, n.ports.Peers, strings.Join(n.seeds, ","))
	settingsFile := filepath.Join(n.dir, "cassandra.yaml")
	loggingFile := filepath.Join(n.dir, "logback.xml")
	if err := errors.Join(
		os.MkdirAll(filepath.Join(n.dir, "triggers"), 0o700),
		os.WriteFile(settingsFile, []byte(settings+strings.Join(n.settings, "\n")), 0o600),
		os.WriteFile(loggingFile, []byte(cassandraLogging), 0o600),
	); err != nil {
		return nil, err
	}
	command := slices.Concat(n.host.Wrapper, []string{java}, n.javaFlags, []string{
		// The optimising compiler would take one of a small machine's cores for minutes.
		"-XX:TieredStopAtLevel=1",
		"-cp", filepath.Join(jars, "*"), "-javaagent:" + filepath.Join(jars, "jamm-0.4.0.jar"),
		"-Dcassandra-foreground=yes", "-Dcassandra.config=file://" + settingsFile, "-Dcassandra.storagedir=" + n.dir,
		"-Dcassandra.triggers_dir=" + filepath.Join(n.dir, "triggers"), "-Dlogback.configurationFile=" + loggingFile,
		"-Djdk.attach.allowAttachSelf=true", "-Dio.netty.tryReflectionSetAccessible=true",
		// By default its clock wakes it 500 times a second.
		"-Dcassandra.approximate_time_precision_ms=20",
		// These pauses suit a large cluster.
		"-Dcassandra.skip_wait_for_gossip_to_settle=0", "-Dcassandra.shutdown_announce_in_ms=0", "-Dcassandra.superuser_setup_delay_ms=0",
	})
	for name := range strings.FieldsSeq(openPackages) {
		command = append(command, "--add-opens="+name+"=ALL-UNNAMED")
	}
	command = append(command, "org.apache.cassandra.service.CassandraDaemon")
	address := net.JoinHostPort(n.host.IP, strconv.Itoa(n.ports.Clients))
	return &Server{
		URL: address, name: "Cassandra on " + n.host.IP,
		command: rig.Command{Path: command[0], Args: command[1:]},
		// Cassandra opens this port last.
		ping: func(ctx context.Context) error {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return err
			}
			return conn.Close()
		},
	}, nil
}

func fetchCassandra(ctx context.Context, into string) error {
	maven, err := findProgram("mvn", "maven")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(into, "pom.xml"), cassandraPOM, 0o644); err != nil {
		return err
	}
	return run(ctx, into, maven, "--quiet", "--batch-mode", "--strict-checksums", "-DoutputDirectory=.", "-DincludeScope=runtime",
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies")
}

func findJava17() (string, error) {
	installed, _ := filepath.Glob("/usr/lib/jvm/*17*/bin/java")
	for _, java := range append([]string{filepath.Join(os.Getenv("JAVA_HOME"), "bin", "java"), "java"}, installed...) {
		version, _ := exec.Command(java, "-version").CombinedOutput()
		if regexp.MustCompile(`version "17[."]`).Match(version) {
			return java, nil
		}
	}
	return "", errors.New("the local Cassandra needs Java 17, on PATH or in JAVA_HOME; on Debian or Ubuntu: apt-get install openjdk-17-jre-headless")
}
