package blob

// A filter spends much of its time in these loops. Most columns have codes of one byte, and
// loops of their own spare those column.at's choice for each row.

// having keeps those of rows that have a code. It reuses the slice.
func (c *column) having(code int, rows []int) []int {
	kept := 0
	if c.size == 1 {
		codes := c.codes
		for _, row := range rows {
			// Writing before the test leaves no branch for the processor to guess wrong.
			rows[kept] = row
			if int(codes[row]) == code {
				kept++
			}
		}
		return rows[:kept]
	}
	for _, row := range rows {
		rows[kept] = row
		if c.at(row) == code {
			kept++
		}
	}
	return rows[:kept]
}

// addUp adds each row's amount to the sum for its code. It gives false at a code that has no sum.
func (c *column) addUp(sums []uint64, rows []int, amounts []uint64) bool {
	amounts = amounts[:len(rows)]
	if c.size == 1 {
		codes := c.codes
		for i, row := range rows {
			code := int(codes[row])
			if code >= len(sums) {
				return false
			}
			sums[code] += amounts[i]
		}
		return true
	}
	for i, row := range rows {
		code := c.at(row)
		if code >= len(sums) {
			return false
		}
		sums[code] += amounts[i]
	}
	return true
}
