package budget

var readLimits = []Limit{}
