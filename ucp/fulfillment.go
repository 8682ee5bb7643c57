package ucp

// MethodType says how goods reach the shopper. The set is open.
type MethodType string

// The standard types of fulfillment method. Home delivery is shipping.
const (
	MethodShipping MethodType = "shipping"
	MethodPickup   MethodType = "pickup"
	MethodCurbside MethodType = "curbside"
)
