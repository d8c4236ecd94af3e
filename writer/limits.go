package writer

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/budget"
	pb "waypost/proto"
	"waypost/writer/internal/decide"
)

const (
	// leastQueuedBytes is about what a waiting command's goroutine takes.
	leastQueuedBytes = 16 << 10
	// editSlots is what a change to an existing link takes. The link may be large, which shows only once it is read.
	editSlots = 32
	// A command takes another slot for each bytesPerSlot of its size.
	bytesPerSlot = 16 << 10
	// A change counts once more for each change that another owner has made within sharedFor,
	// up to maxChangeCost. Its bytes count twice from half of that.
	maxChangeCost = 20
	sharedFor     = 2 * time.Second
	// ruleValueBytes is the cost of one value in a rule's conditions. It is short, but slow to check and to decode.
	ruleValueBytes = 64
)

// limits are what each owner may ask of this writer.
type limits struct {
	budgets *budget.Budgets

	queued, slots                  *budget.Queue
	changes, bytes, keys, signOuts *budget.Rate
	creates, largeCreates          *budget.Rate
	ownerUses, linkUses            *budget.Rate
	seals                          *budget.Rate
	backlog                        *backlog
	writers                        recentWriters
}

func newLimits(config Config) *limits {
	budgets := config.Budgets
	creates := func(flag string, perSecond float64, burst int) *budget.Rate {
		what := fmt.Sprintf("new links a second, with bursts of %d", burst)
		return budgets.RateWithBurst(budget.Limit{Name: flag, What: what, Value: perSecond}, burst)
	}
	largeBurst := max(config.CreateBurst, int(min(10*config.AdminCreateRate, math.MaxInt32)))
	return &limits{
		budgets: budgets,
		// These two bound each owner, and have room for all. So an owner who waits in one takes nothing from others.
		queued:       budgets.Queue(budget.WriteQueue, concurrentCommands, 0),
		slots:        budgets.Queue(budget.WriteSlots, concurrentCommands, concurrentCommands),
		changes:      budgets.Rate(budget.WriteRate, 200*time.Millisecond),
		bytes:        budgets.Rate(budget.WriteBytes, 3*time.Second),
		keys:         budgets.Rate(budget.KeyRate, 20*time.Second),
		signOuts:     budgets.Rate(budget.KeyRate, 20*time.Second),
		creates:      creates("create-rate", config.CreateRate, config.CreateBurst),
		largeCreates: creates("admin-create-rate", config.AdminCreateRate, largeBurst),
		ownerUses:    budgets.Rate(budget.UseWriteRate, time.Second),
		linkUses:     budget.Unrecorded.RateWithBurst(budget.Limit{Value: linkUseWrites}, slowUseCost),
		seals:        budget.Unrecorded.Rate(budget.Limit{Value: sealsPerSecond}, 100*time.Millisecond),
		backlog:      &backlog{view: config.View, budgets: budgets, limit: budgets.Get(budget.WriteBacklog)},
	}
}

// admit waits until the owner can afford a link command. finish charges what could not be known beforehand.
func (l *limits) admit(ctx context.Context, decision decide.Context, b *bill) (finish func(*pb.LinkEvent), err error) {
	command := decision.Command
	b.creates = l.createRateOf(decision)
	paid := sizeOf(command)
	slots := 1 + paid/bytesPerSlot
	if command.GetCreateLink() == nil {
		slots = max(slots, l.slotsOfEdit(b.payer))
	}
	waiting, cancel := context.WithDeadline(ctx, b.waitUntil)
	defer cancel()
	// The slot comes first. It bounds how many commands pass the other limits before their true cost is known.
	leave, err := l.slots.Enter(waiting, b.payer, slots)
	if err != nil {
		return nil, err
	}
	changes := l.writers.note(b.payer)
	bytesFactor := 1
	if changes > maxChangeCost/2 {
		bytesFactor = 2
	}
	if err := l.pay(ctx, b, changes, bytesFactor*paid); err != nil {
		leave()
		return nil, err
	}
	return func(event *pb.LinkEvent) {
		cost := max(int(b.read.Load()), proto.Size(event)+ruleCost(event.GetSettings()))
		l.bytes.Charge(b.payer, bytesFactor*max(cost-paid, 0))
		l.backlog.release(b)
		leave()
	}, nil
}

// slotsOfEdit gives an owner who owes for earlier changes one edit at a time. Otherwise all its waiting
// edits would start together once the debt is paid, however large their links are.
func (l *limits) slotsOfEdit(owner string) int {
	if l.bytes.InDebt(owner) {
		return math.MaxInt
	}
	return editSlots
}

func (l *limits) pay(ctx context.Context, b *bill, changes, bytes int) error {
	if err := l.changes.Spend(ctx, b.payer, changes, b.patience()); err != nil {
		return err
	}
	if err := l.bytes.Spend(ctx, b.payer, bytes, b.patience()); err != nil {
		return err
	}
	return l.backlog.await(ctx, b)
}

// createRateOf is nil for a command that creates no link.
func (l *limits) createRateOf(decision decide.Context) *budget.Rate {
	switch {
	case decision.Command.GetCreateLink() == nil:
		return nil
	case decision.HasAdminLimits() || decision.Command.GetBulk():
		return l.largeCreates
	}
	return l.creates
}

// allowAppend checks the limits that depend on the event. The stripe is locked, so it never waits.
func (l *limits) allowAppend(b *bill, event *pb.LinkEvent) error {
	if err := l.backlog.reserve(b, proto.Size(event)); err != nil {
		return err
	}
	return b.tryCreate()
}

// sizeOf is what a command costs, in bytes.
func sizeOf(command *pb.Command) int {
	return proto.Size(command) + ruleCost(patchOf(command).GetValues())
}

func ruleCost(settings *pb.LinkSettings) int {
	values := 0
	for _, rule := range settings.GetRules() {
		values += len(rule.GetCountries()) + len(rule.GetDevices()) + len(rule.GetSystems()) +
			len(rule.GetLanguages()) + len(rule.GetDays()) + len(rule.GetSplit())
	}
	return values * ruleValueBytes
}

// recentWriters knows how much owners have had to share the writer lately.
type recentWriters struct {
	mu sync.Mutex
	// changes are the latest, oldest first. No owner has more than half the room, so none hides the others.
	changes []recentChange
}

type recentChange struct {
	owner string
	at    time.Time
}

// note records an owner's change, and returns how many changes it counts as.
func (r *recentWriters) note(owner string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	own := 0
	kept := r.changes[:0]
	for _, change := range r.changes[max(len(r.changes)-2*maxChangeCost, 0):] {
		if now.Sub(change.at) >= sharedFor {
			continue
		}
		kept = append(kept, change)
		if change.owner == owner {
			own++
		}
	}
	others := len(kept) - own
	if own >= maxChangeCost {
		oldest := slices.IndexFunc(kept, func(change recentChange) bool { return change.owner == owner })
		kept = slices.Delete(kept, oldest, oldest+1)
	}
	kept = append(kept, recentChange{owner, now})
	r.changes = kept
	return min(1+others, maxChangeCost)
}
