package signals

import (
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	pb "waypost/proto"
)

const (
	lagSubject = "waypost.clicks.lag"
	// reportLife is how long the gauge keeps a report, unless a higher one arrives.
	reportLife = 3 * time.Second
)

// ReportLag says how many batches of the region's own click log are not counted yet.
func ReportLag(conn *nats.Conn, batches uint64) {
	data, _ := proto.Marshal(&pb.ClickLag{Batches: batches})
	_ = conn.Publish(lagSubject, data) // The next report follows within a second.
}

// LagGauge holds the highest recent report. The zero value reads 0.
type LagGauge struct {
	mu      sync.Mutex
	batches uint64
	at      time.Time
}

// Listen feeds the gauge until the subscription ends.
func (g *LagGauge) Listen(conn *nats.Conn) (*nats.Subscription, error) {
	return conn.Subscribe(lagSubject, func(message *nats.Msg) {
		var lag pb.ClickLag
		if proto.Unmarshal(message.Data, &lag) == nil && lag.GetBatches() >= g.Batches() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.batches = lag.GetBatches()
			g.at = time.Now()
		}
	})
}

// Batches is the lag.
func (g *LagGauge) Batches() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.at) > reportLife {
		return 0
	}
	return g.batches
}
