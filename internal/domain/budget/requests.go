package budget

var requestLimits = []Limit{}
