package budget

// The limits on one owner's webhooks. Each notifier applies them by itself.
var (
	DeliveryRate = Limit{Name: "delivery-rate", What: "webhook requests a second, where each 16 KiB counts as one more", Value: 5000}
	// Deliveries bounds only the requests beside each webhook's first, so that a receiver which hangs stops no other.
	Deliveries      = Limit{Name: "deliveries", What: "further requests at once, beside one for each webhook", Value: 256}
	LargeDeliveries = Limit{Name: "large-deliveries", What: "events of over 64 KiB being delivered at once", Value: 4}
	WebhookTests    = Limit{Name: "webhook-tests", What: "test events at once", Value: 4}
)

var deliveryLimits = []Limit{DeliveryRate, Deliveries, LargeDeliveries, WebhookTests}
