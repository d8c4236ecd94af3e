package access

import (
	"waypost/internal/domain/link"
	"waypost/internal/domain/problem"
)

// Share is what the holder of a share's token may read: the stats of a link, or else of a tag.
type Share struct {
	ID   string
	Link link.Key
	Tag  string
}

// Account names the budget that pays for the principal's reads. An owner's shares have one of their own,
// so that their readers cannot slow the owner, and making more shares gains nothing. No owner's name has a slash.
func (p Principal) Account() string {
	if p.Share != nil {
		return p.Owner + "/shares"
	}
	return p.Owner
}

// checkShare decides if the principal is a share, or the action is a share's.
func checkShare(p Principal, action Action, on Resource) error {
	switch {
	case p.Share == nil:
		return problem.Forbidden("this needs a share's token, which is the part of its url after the #")
	case action != ReadShared:
		return problem.Forbidden("a share can read only its own stats, at /v1/shared/stats")
	case on.Owner != "" && on.Owner != p.Owner, on.Link != link.Key{} && on.Link != p.Share.Link:
		return problem.Forbidden("this is not what was shared")
	}
	return nil
}
