package chstore

import "context"

// A link's totals are its all-time buckets, and the pending rows that those do not hold yet.
const (
	allTimeRows = `PREWHERE domain = {domain:String} AND width = 0`
	pendingRows = `PREWHERE domain = {domain:String} AND ` + notRolled
	// allTotals selects people's and bots' clicks on every link of a domain that has had any.
	allTotals = `SELECT code, toInt64(sum(clicks)) AS total, sum(bots) AS total_bots FROM (
		SELECT code, clicks, bots FROM db.buckets FINAL ` + allTimeRows + ` UNION ALL
		SELECT code, clicks, bots FROM (SELECT code, source, step, clicks, bots FROM db.pending FINAL ` + pendingRows + `) AS p
		LEFT JOIN (SELECT code, source, step AS held FROM db.buckets FINAL ` + allTimeRows + ` AND ` + notRolled + `) AS b
		USING (code, source) WHERE step > held) GROUP BY code`
)

// totals gives the clicks of people and of bots on a few links. It does in Go what allTotals
// does in SQL, because the server takes longer to plan that query than this takes to run.
func (s *Store) totals(ctx context.Context, domain string, codes []string, rolled []uint64) (map[string][2]uint64, error) {
	type tally struct {
		code   string
		source uint64
	}
	totals, held := make(map[string][2]uint64, len(codes)), map[tally]uint64{}
	var row, last bucket
	const chosen = ` AND code IN {codes:Array(String)}`
	// A bucket starts at 0, so it comes before the pending rows, its newest version first.
	return totals, s.each(ctx, `SELECT * FROM (
		SELECT code, source, start, step, clicks, bots FROM db.buckets `+allTimeRows+chosen+` UNION ALL
		SELECT code, source, start, step, clicks, bots FROM db.pending `+pendingRows+chosen+`
		) ORDER BY code, source, start, step DESC`, params{"domain": domain, "codes": codes, "rolled": rolled},
		[]any{&row.Key.Code, &row.source, (*int64)(&row.Start), &row.Step, &row.Clicks, &row.Bots}, func() error {
			key := tally{row.Key.Code, row.source}
			step, known := held[key]
			repeated := row.Key == last.Key && row.Start == last.Start && row.source == last.source && row.Step == last.Step
			last = row
			if repeated || known && row.Step <= step {
				return nil
			}
			if row.Start == 0 {
				held[key] = row.Step
			}
			totals[key.code] = [2]uint64{totals[key.code][0] + row.Clicks, totals[key.code][1] + row.Bots}
			return nil
		})
}
