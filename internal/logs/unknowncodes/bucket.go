package unknowncodes

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"waypost/internal/domain/link"
	"waypost/internal/logs/mesh"
	pb "waypost/proto"
)

const (
	// MaxDays is how many days before today are kept.
	MaxDays = 30

	// timeout bounds one region's part in a read or a save.
	timeout = 2 * time.Second
	// readsAtOnce keeps a far region's round trips few, and the answers in flight small.
	readsAtOnce = 8
)

var bucketConfig = jetstream.KeyValueConfig{Bucket: "unknown_codes", TTL: (MaxDays + 1) * 24 * time.Hour, MaxBytes: 16 << 20}

// ErrUnconfirmed means that a change may have been saved, so that sending it again could count it twice.
var ErrUnconfirmed = errors.New("NATS did not confirm the write")

// Day is a day in UTC, counted from 1970.
type Day int64

const daySeconds = 24 * 60 * 60

// DayOf is the day that holds a time.
func DayOf(at time.Time) Day { return Day(at.Unix() / daySeconds) }

func (d Day) key() string { return time.Unix(int64(d)*daySeconds, 0).UTC().Format(time.DateOnly) }

// Save applies a change to a day of the local region. It returns the bytes that it wrote.
func Save(ctx context.Context, m *mesh.Mesh, day Day, change Change) (written int, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	bucket, err := m.KV(ctx, bucketConfig)
	if err != nil {
		return 0, err
	}
	for {
		stored, revision, err := get(ctx, bucket, day)
		if err != nil {
			return 0, err
		}
		value := rewritten(stored, change)
		_, err = bucket.Update(ctx, day.key(), value, revision)
		if err == nil {
			return len(value), nil
		}
		anotherEdgeCameFirst := errors.Is(err, jetstream.ErrKeyExists) || mesh.IsConflict(err)
		if !anotherEdgeCameFirst {
			return 0, fmt.Errorf("%w: %w", ErrUnconfirmed, err)
		}
	}
}

func rewritten(stored []byte, change Change) []byte {
	counts := Counts{}
	counts.addStored(stored, func(string) bool { return true })
	counts.Apply(change)
	var day pb.UnknownCodes
	for key, count := range counts {
		day.Codes = append(day.Codes, &pb.UnknownCode{Key: key.Proto(), Visits: count.Visits, Marks: []byte(count.Marks), Repeated: count.Repeated})
	}
	value, _ := proto.Marshal(&day) // An alias is valid UTF-8.
	return value
}

// addStored takes a damaged value for an empty one, so that the next save replaces it.
func (c Counts) addStored(value []byte, wanted func(domain string) bool) {
	var day pb.UnknownCodes
	if err := proto.Unmarshal(value, &day); err != nil {
		return
	}
	for _, code := range day.GetCodes() {
		if key := link.KeyOf(code.GetKey()); wanted(key.Domain) {
			c.Add(key, Count{Visits: code.GetVisits(), Marks: string(code.GetMarks()), Repeated: code.GetRepeated()})
		}
	}
}

// get gives revision 0 for a day that has no value.
func get(ctx context.Context, bucket jetstream.KeyValue, day Day) (value []byte, revision uint64, err error) {
	entry, err := bucket.Get(ctx, day.key())
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, fmt.Errorf("read the unknown codes of %s: %w", day.key(), err)
	}
	return entry.Value(), entry.Revision(), nil
}

// Read sums the wanted domains' counts over some regions, and the days from first to last. It leaves out
// the regions that do not answer, and returns them.
func Read(ctx context.Context, regions []*mesh.Origin, first, last Day, wanted func(domain string) bool) (sum Counts, missing []*mesh.Origin) {
	values := make([][][]byte, len(regions))
	failures := make([]error, len(regions))
	var reading sync.WaitGroup
	for i, region := range regions {
		reading.Go(func() { values[i], failures[i] = readRegion(ctx, region, first, last) })
	}
	reading.Wait()
	sum = Counts{}
	for i, region := range regions {
		if failures[i] != nil {
			missing = append(missing, region)
			continue
		}
		for _, value := range values[i] {
			sum.addStored(value, wanted)
		}
	}
	return sum, missing
}

func readRegion(ctx context.Context, region *mesh.Origin, first, last Day) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	bucket, err := region.Home.KeyValue(ctx, bucketConfig.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	values := make([][]byte, last-first+1)
	var reading errgroup.Group
	reading.SetLimit(readsAtOnce)
	for i := range values {
		reading.Go(func() (err error) {
			values[i], _, err = get(ctx, bucket, first+Day(i))
			return err
		})
	}
	return values, reading.Wait()
}
