//go:build servers

package chstore

import (
	"testing"

	"waypost/analytics/internal/store"
	"waypost/analytics/internal/store/chstore/chtest"
	"waypost/analytics/internal/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		dsn := chtest.DSN(t)
		return func() (store.Store, error) {
			s, err := Open(dsn, 0)
			if err == nil {
				_, err = s.Migrate(t.Context())
			}
			return s, err
		}
	})
}
