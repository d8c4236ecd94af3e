package service

import "waypost/internal/domain/access"

// checkWithSuspension is access.Check for an action that a suspension stops, and that no writer decides.
// A request's principal lacks its owner's suspension.
func (s *Service) checkWithSuspension(who access.Principal, action access.Action) error {
	current, err := s.control.PrincipalOf(who.Actor())
	if err != nil {
		return err
	}
	return access.Check(current, action, access.Resource{})
}
