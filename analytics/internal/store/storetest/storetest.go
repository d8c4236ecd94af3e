// Package storetest is the conformance suite of store.Store. It assumes nothing
// that the interface does not promise, so that every implementation runs it unchanged.
package storetest

import (
	"testing"

	"waypost/analytics/internal/store"
)

// Opener opens the same database on each call.
type Opener func() (store.Store, error)

// Run checks an implementation. create gives each check an empty database.
func Run(t *testing.T, create func(*testing.T) Opener) {
	for name, check := range map[string]func(*subject){
		"ReserveFixesTheRange":         reserveFixesTheRange,
		"AppendCountsOnce":             appendCountsOnce,
		"ReadsMatchAModel":             readsMatchAModel,
		"ExpiryKeepsTotals":            expiryKeepsTotals,
		"ManyValuesLoseNoWeight":       manyValuesLoseNoWeight,
		"HousekeepingHidesFromReaders": housekeepingHidesFromReaders,
		"NewestEventWins":              newestEventWins,
		"PagesFollowEachOrder":         pagesFollowEachOrder,
		"SelectionsAndErasure":         selectionsAndErasure,
		"MinorityOfLinks":              minorityOfLinks,
		"LoadRunsStayOutOfTotals":      loadRunsStayOutOfTotals,
		"MostClickedOfAFew":            mostClickedOfAFew,
		"LargeLinksFillAPage":          largeLinksFillAPage,
		"TopOfManyLinks":               topOfManyLinks,
		"LiveLinksAreCounted":          liveLinksAreCounted,
		"ListsSelect":                  listsSelect,
		"SearchFoldsSpellings":         searchFoldsSpellings,
		"SearchFindsOtherCodes":        searchFindsOtherCodes,
		"PagesCrossDomains":            pagesCrossDomains,
		"OtherBuildsDimensions":        otherBuildsDimensions,
		"EarliestReportCounts":         earliestReportCounts,
		"ConversionsAreSelected":       conversionsAreSelected,
		"ConversionsAreErased":         conversionsAreErased,
		"OwnersAreTheSumOfTheirLinks":  ownersAreTheSumOfTheirLinks,
		"SeededStoresGainOwners":       seededStoresGainOwners,
		"ClicksFollowAHandover":        clicksFollowAHandover,
		"ConversionsFollowAHandover":   conversionsFollowAHandover,
		"CoarseningKeepsWholeDays":     coarseningKeepsWholeDays,
		"LateLinksReachTheTop":         lateLinksReachTheTop,
		"TopLinksEndWithTheRange":      topLinksEndWithTheRange,
		"TopLinksAreExactAroundACrowd": topLinksAreExactAroundACrowd,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(newSubject(t, create))
		})
	}
}

type subject struct {
	*testing.T
	store.Store
	open   Opener
	create func(*testing.T) Opener
}

func newSubject(t *testing.T, create func(*testing.T) Opener) *subject {
	s := &subject{T: t, open: create(t), create: create}
	s.reopen()
	t.Cleanup(func() { s.must(s.Close()) })
	return s
}

// another gives a second, empty database.
func (s *subject) another() *subject { return newSubject(s.T, s.create) }

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) reopen() {
	if s.Store != nil {
		s.must(s.Close())
	}
	opened, err := s.open()
	s.must(err)
	s.Store = opened
}
