package service

import (
	"context"
	"net/http"
	"time"

	"google.golang.org/protobuf/proto"

	"waypost/internal/base/retry"
	"waypost/internal/domain/access"
	"waypost/internal/domain/api"
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
	pb "waypost/proto"
)

const (
	// exportPatience is how long an export waits for the catalogue, as after a large import.
	exportPatience = 20 * time.Second
	// encodeTime is charged for each stored byte that is sent. Timing it would charge for a slow network too.
	encodeTime = 15 * time.Nanosecond
)

// Export is the links that a principal has asked for.
type Export struct {
	service *Service
	who     access.Principal
	host    string
	query   *pb.ListQuery
	hashes  bool
}

// NewExport checks that the links can be read, so that a caller can refuse before it begins to answer.
// Without hashes, a link's PasswordHash only tells that there is one.
func (s *Service) NewExport(ctx context.Context, who access.Principal, params api.AmongParams, hashes bool) (*Export, error) {
	among, err := s.selection(ctx, who, params)
	if err != nil {
		return nil, err
	}
	if hashes {
		if err := access.Check(who, access.ExportHashes, access.Resource{}); err != nil {
			return nil, err
		}
	}
	export := &Export{
		service: s,
		who:     who,
		host:    everyDomain,
		query: &pb.ListQuery{
			Owner: among.GetOwner(), Sort: "oldest", Limit: 1, After: s.view.Cursors.Positions(), Whole: true, WithoutConversions: true,
		},
		hashes: hashes,
	}
	if among.Domain != nil {
		export.host = s.HostOf(among.GetDomain())
	}
	_, err = export.patientPage(ctx)
	return export, err
}

// patientPage retries while the catalogue is unavailable, for up to exportPatience.
func (e *Export) patientPage(ctx context.Context) (*pb.LinkPage, error) {
	for began := time.Now(); ; {
		page, err := e.service.pageOf(ctx, e.who, e.host, e.query)
		if problem.Status(err) != http.StatusServiceUnavailable || time.Since(began) > exportPatience {
			return page, err
		}
		if !retry.Pause(ctx, 250*time.Millisecond) {
			return page, err
		}
	}
}

// Each visits the links. Extra codes come last, so that an import meets their links first.
// It slows down to the owner's budget.
func (e *Export) Each(ctx context.Context, visit func(api.Portable) error) error {
	e.query.Limit = 200
	for _, shelf := range []pb.Shelf{pb.Shelf_SHELF_UNSPECIFIED, pb.Shelf_SHELF_DELETED, pb.Shelf_SHELF_ERASED, pb.Shelf_SHELF_EXTRA_CODES} {
		e.query.Shelf = shelf
		if err := e.eachOnShelf(ctx, visit); err != nil {
			return err
		}
	}
	return nil
}

func (e *Export) eachOnShelf(ctx context.Context, visit func(api.Portable) error) error {
	for {
		err := e.nextPage(ctx, visit)
		switch {
		case problem.Status(err) == http.StatusTooManyRequests:
			if !retry.Pause(ctx, time.Second) {
				return ctx.Err()
			}
		case err != nil || e.query.GetCursor() == "":
			return err
		}
	}
}

// nextPage visits the links at the cursor, and moves it on. After a 429 it has visited none.
func (e *Export) nextPage(ctx context.Context, visit func(api.Portable) error) error {
	reads, owner := e.service.reads, e.who.Owner
	if err := reads.spent.Spend(ctx, owner, 0, readTimeout); err != nil {
		return err
	}
	leave, err := reads.pages.Enter(ctx, owner, 1)
	if err != nil {
		return err
	}
	defer leave()
	page, err := e.patientPage(ctx)
	if err != nil {
		return err
	}
	reads.spent.Charge(owner, proto.Size(page)*int(encodeTime))
	for _, listed := range page.GetLinks() {
		if err := ctx.Err(); err != nil {
			return err
		}
		portable, err := e.service.portable(ctx, listed)
		if err != nil {
			return err
		}
		if portable.PasswordHash != "" && !e.hashes {
			portable.PasswordHash = "withheld"
		}
		if err := visit(portable); err != nil {
			return err
		}
	}
	e.query.Cursor = page.GetNextCursor()
	return nil
}

func (s *Service) portable(ctx context.Context, listed *pb.ListedLink) (api.Portable, error) {
	event := listed.GetLink()
	key := link.KeyOf(event.GetKey())
	l := api.Portable{
		Format: api.PortableFormat, Code: key.Code, Domain: key.Domain, Owner: event.GetOwner(),
		CaseExact: event.GetCodeKind() != pb.CodeKind_CODE_KIND_ALIAS, CreatedAt: api.TimeOf(event.GetCreatedAt()), Deleted: new(event.GetDeleted()),
	}
	l.Erased = link.Erased(event) || s.control.Erased(key, l.Owner)
	if l.Erased {
		return l, nil
	}
	if of := event.GetSameAs(); of != nil {
		l.SameAs = &api.PortableCode{Code: of.GetCode(), Domain: of.GetDomain()}
		return l, nil
	}
	l.SetSettings(event.GetSettings())
	l.Clicks = new(listed.GetClicks() + event.GetImportedClicks())
	if reason, stopped := s.control.Stopped(key, l.Owner); stopped {
		l.BlockReason = &reason
		l.StoppedBy = s.stopOn(key, l.Owner)
	}
	uses, err := s.view.Uses(ctx, event)
	if err != nil {
		return l, err
	}
	l.Uses = uses
	return l, link.CheckReader(event.GetMinReader())
}
