//go:build servers

package e2e

import (
	"fmt"
	"testing"
)

func TestVerifyFindsDifferencesOnTheServers(t *testing.T) {
	t.Parallel()
	stores, ctx := ownStores(t), t.Context()
	system, links := verifiedLinks(t, stores)
	rows := stores.Name + ".link_rows"
	check(t, stores.CQL(ctx, fmt.Sprintf(`DELETE FROM %s USING TIMESTAMP %d WHERE key = 'l/%s'`, rows, int64(1)<<62, links[0].Code)))
	var claim, order int64
	check(t, stores.CQL(ctx, fmt.Sprintf(`SELECT claim, ord FROM %s WHERE key = 'l/%s'`, rows, links[1].Code), &claim, &order))
	check(t, stores.CQL(ctx, fmt.Sprintf(`UPDATE %s USING TIMESTAMP %d SET value = 0x00 WHERE key = 'l/%s' AND claim = %d AND ord = %d`,
		rows, int64(1)<<62, links[1].Code, claim, order)))
	check(t, stores.SQL(ctx, fmt.Sprintf(`ALTER TABLE %s.links DELETE WHERE code = '%s' SETTINGS mutations_sync = 1`, stores.Name, links[2].Code)))
	findsOnly(t, system, links[:3]...)
}
