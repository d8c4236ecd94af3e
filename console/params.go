package console

import (
	"waypost/console/internal/parse"
	"waypost/console/internal/service"
	"waypost/internal/domain/api"
)

// The groups of parameters are exported because huma fills no other embedded struct.
type (
	// LinkParams name a link.
	LinkParams = api.LinkParams
	// OwnerParams name an owner.
	OwnerParams = api.OwnerParams
	// HostParams name a domain.
	HostParams = api.HostParams
	// AmongParams pick many links.
	AmongParams = api.AmongParams
	// QRParams say how QR codes are drawn.
	QRParams = api.QRParams
	// StatsParams pick a range and filter it.
	StatsParams = api.StatsParams
	// RangeParams pick a part of a list that is held in memory.
	RangeParams = api.RangeParams
)

// RetryParams make a change safe to repeat.
type RetryParams struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"For 24 hours, the same request with this key gets the first one's result."`
}

// CreateParams say where and for whom links are made.
type CreateParams struct {
	RetryParams
	Domain string `query:"domain" doc:"The same as the body's domain."`
	Owner  string `query:"owner" doc:"Admins only: make the link for this owner."`
}

// ChangeParams name a link to change, and the conditions.
type ChangeParams struct {
	LinkParams
	RetryParams
	IfMatch string `header:"If-Match" doc:"Apply only while the link has this ETag."`
}

func (p ChangeParams) change() (service.Change, error) {
	ifMatch, err := parse.IfMatch(p.IfMatch)
	return service.Change{Link: p.LinkParams, IfMatch: ifMatch, IdempotencyKey: p.IdempotencyKey}, err
}

// ReplayHeader tells a retry from a first attempt.
type ReplayHeader struct {
	Replayed *bool `header:"Idempotent-Replayed" doc:"True if this repeats an earlier answer."`
}

func replayOf(changed service.Changed) ReplayHeader {
	if changed.Replayed {
		return ReplayHeader{Replayed: new(true)}
	}
	return ReplayHeader{}
}
