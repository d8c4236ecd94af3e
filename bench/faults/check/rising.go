package check

import "fmt"

// RisingIDs holds if each worker's ids rise from one create to the next. Without that, a clock which
// steps back can repeat an id, though far too seldom at a run's rate for UniqueCodes to see it.
func RisingIDs(h *History) (violations []error) {
	byWorker := map[[2]uint32][]Op{}
	for _, op := range h.Ops {
		if !op.Minted || !op.Acknowledged() {
			continue
		}
		if op.ID == 0 {
			violations = append(violations, fmt.Errorf("%v got a code that is no id", op))
			continue
		}
		worker := [2]uint32{op.ID.Region(), op.ID.Worker()}
		for _, other := range byWorker[worker] {
			if (other.Return < op.Call && other.ID >= op.ID) || (op.Return < other.Call && op.ID >= other.ID) {
				violations = append(violations, fmt.Errorf("the ids of %v and %v are not in the order of their creates", other, op))
				break
			}
		}
		byWorker[worker] = append(byWorker[worker], op)
	}
	return violations
}
