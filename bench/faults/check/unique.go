package check

import "fmt"

// UniqueCodes holds if no two creates got one code, and no create got two through its retries.
// A minted code is a permutation of its id, so this covers ids too.
func UniqueCodes(h *History) (violations []error) {
	// Each create has a unique destination, which identifies it.
	createOf, codeOf := map[string]string{}, map[string]string{}
	give := func(code, create string) {
		if other, given := createOf[code]; given && other != create {
			violations = append(violations, fmt.Errorf("%q was given to both %s and %s", code, other, create))
		}
		if other, given := codeOf[create]; given && other != code {
			violations = append(violations, fmt.Errorf("the create of %s made both %q and %q", create, other, code))
		}
		createOf[code], codeOf[create] = create, code
	}
	for _, op := range h.Ops {
		if op.Kind == Create && op.Acknowledged() {
			give(op.Code, op.URL)
		}
	}
	for _, links := range h.Final {
		for code, link := range links {
			if len(link.Events) > 0 {
				give(code, link.Events[0].URL)
			}
		}
	}
	return violations
}
