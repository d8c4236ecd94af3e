package budget

import "slices"

// Limits lists the limits that are flags of `waypost serve`, with their defaults.
var Limits = slices.Concat(writeLimits, readLimits, requestLimits, gateLimits, deliveryLimits)
