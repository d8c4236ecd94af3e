package budget

var writeLimits = []Limit{}
