package sqlitestore

import (
	"waypost/analytics/internal/clicks"
	"waypost/analytics/internal/store/blob"
)

// widestDetail is the last tier that keeps combinations of values. They hardly
// fold, so wider tiers would only repeat them.
const widestDetail = clicks.Quarter

type bucketKey struct {
	link         int64
	width, start clicks.Minute
}

// bucket is a decoded row of the table buckets, or a part to add to one.
type bucket struct {
	bucketKey
	clicks, bots uint64
	visitors     clicks.Visitors
	shares       clicks.Shares
	details      []clicks.Detail
}

func (b *bucket) addEncoded(tally clicks.Tally, shares, details []byte) (err error) {
	b.clicks += tally.Clicks
	b.bots += tally.Bots
	if err := b.visitors.Add(tally.Visitors); err != nil {
		return err
	}
	if b.details, err = blob.DecodeDetails(b.details, details); err != nil {
		return err
	}
	return blob.DecodeShares(&b.shares, shares)
}

func (b *bucket) add(other *bucket) {
	b.clicks += other.clicks
	b.bots += other.bots
	b.visitors.Merge(other.visitors)
	b.shares.Merge(&other.shares)
	if b.width <= widestDetail {
		b.details = append(b.details, other.details...)
	}
}

// widen sums parts into the buckets of a tier.
func widen(parts []*bucket, width clicks.Minute) (wider []*bucket) {
	byKey := make(map[bucketKey]*bucket, len(parts))
	for _, part := range parts {
		key := bucketKey{part.link, width, part.start.Floor(width)}
		if byKey[key] == nil {
			byKey[key] = &bucket{bucketKey: key}
			wider = append(wider, byKey[key])
		}
		byKey[key].add(part)
	}
	return wider
}
