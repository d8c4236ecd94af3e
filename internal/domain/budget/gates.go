package budget

var gateLimits = []Limit{}
