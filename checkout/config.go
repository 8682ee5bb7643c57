package checkout

import (
	"context"
	"time"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/store"
	"github.com/ucpkit/ucpkit/ucp"
)

// Defaults of [Config].
const (
	DefaultTTL     = 6 * time.Hour
	DefaultTimeout = 20 * time.Second
	DefaultLease   = 4 * time.Second
)

// Config is the facts that an [Engine] needs. Its callbacks are called concurrently, with no
// transaction open, and [ucp.Shopper] gives the checkout's owner in each.
type Config struct {
	// Store holds the checkouts. It is required, and is the same as the server's.
	Store store.Store
	// Carts prices the lines and their discounts, and holds the carts to convert. It is required.
	Carts *cart.Engine
	// Orders keeps the orders. Leave it nil only if your own backend does.
	Orders *order.Engine
	// PaymentHandlers lists the ways to pay. At least one is required.
	PaymentHandlers ucp.PaymentHandlers
	// ContinueURL is the start of each checkout's link, such as "https://shop.example/checkout/".
	// A token is appended, which your page gives to [Engine.ByToken]. It is required.
	ContinueURL string
	// Links lead to your terms, privacy policy and the like.
	Links []ucp.Link

	// Quote gives the slots, fees and tax for some priced lines at a place. It runs on every
	// change and again before each charge, so it must change nothing. Return
	// [ucp.ErrUndeliverable] for a place that you do not serve. It is required.
	Quote func(context.Context, *Basket) (Quote, error)
	// Charge asks your provider for the money, with the attempt's ID as the idempotency key. It
	// returns [Paid], [Declined] or [NeedsBuyer]. An error, a panic or the zero Outcome means
	// that you cannot tell, and FindCharge then decides. A total of zero is not charged. It is
	// required.
	Charge func(context.Context, *Charge) (Outcome, error)
	// FindCharge asks your provider what became of an attempt. It returns [Paid], [Declined] or
	// [NeverSeen]; after an error or the zero Outcome it is asked again. It is required.
	FindCharge func(context.Context, Attempt) (Outcome, error)
	// PlaceOrder hands a paid order to your warehouse. It is retried until it returns nil, and
	// may run again even after that, so it must do nothing twice for one Order.ID. It is
	// required if Orders is nil.
	PlaceOrder func(context.Context, *Purchase) error
	// Refund returns a charge that your provider first reported as never seen, and made only
	// after the checkout had changed or ended. It is retried until it returns nil, and must do
	// nothing twice for one ID. Without it, such a charge is logged as an error.
	Refund func(context.Context, Attempt) error

	// Methods lists the types that you offer at stores besides pickup, such as curbside.
	Methods []ucp.MethodType
	// TTL is how long a checkout stays open after its last change. The default is DefaultTTL.
	TTL time.Duration
	// Timeout bounds each call of Charge, FindCharge, PlaceOrder and Refund. The default is
	// DefaultTimeout.
	Timeout time.Duration
	// Lease is how long after its process dies an attempt is taken over. A live process renews
	// it. Keep it well above the replicas' clock skew. The default is DefaultLease.
	Lease time.Duration
}

// Basket is what [Config.Quote] is asked about. Do not modify it.
type Basket struct {
	// Lines are priced for Place, with their discounts taken off.
	Lines []ucp.LineItem
	// Amount is what the lines cost after their discounts, in minor units.
	Amount   int64
	Currency string
	// Method is shipping, pickup, or one of [Config.Methods].
	Method ucp.MethodType
	// Place is where the goods go. Until the shopper has chosen, it is a postal code or nothing:
	// give an estimate then.
	Place   ucp.Hint
	Buyer   ucp.Buyer
	Context ucp.Context
	// Codes are the shopper's discount codes, as written.
	Codes []string
	// Payment is how the shopper means to pay, if known, without credentials.
	Payment Payment
	// Extra holds the request's members of your extensions.
	Extra ucp.Extra
}

// Quote is your terms for a [Basket]. Amounts are in minor units, and none is below zero.
type Quote struct {
	// Slots are the times or speeds on offer. The first is selected until the shopper chooses.
	// With none, the checkout cannot complete.
	Slots []Slot
	// Fees are charges besides the slot's, such as for bags.
	Fees []Fee
	// Tax is that on the lines and the fees, and is added to them.
	Tax int64
	// TaxNote is for prices that include tax: leave Tax at zero, and say "Includes €2.10 VAT".
	// It names the bill's row of tax, which the order keeps.
	TaxNote string
	// Savings are discounts on the whole order or on its slot. Those on lines are the cart's.
	Savings []Saving
	// Digital says that nothing has to be delivered: no place or slot is needed.
	Digital bool

	// Messages are shown with the checkout. An error keeps it from completing; one of severity
	// requires_buyer_review does so only until the shopper pays on your page.
	Messages []ucp.Message
	// Actions, of extensions that the platform has negotiated, also keep it from completing.
	Actions  ucp.Actions
	Policies []ucp.Policy
	// Verified lists the claims in Context.Eligibility that you have checked. A discount that
	// rests on any other cannot be completed.
	Verified []string
	// Destinations lists further stores or saved addresses to choose from.
	Destinations []Destination
	// PaymentHandlers narrows the ways to pay for this basket. Nil offers them all.
	PaymentHandlers ucp.PaymentHandlers
}

// Slot is a time or a speed of delivery or pickup.
type Slot struct {
	// ID is the same in every quote for as long as the slot is on offer.
	ID string
	// Title is enough to choose by, such as "Today, 4 to 6 pm".
	Title string
	// Description repeats neither the title nor the price.
	Description string
	Carrier     string
	// Price is the charge for it, and Tax the tax on that. A saving on the slot lowers both in
	// proportion.
	Price, Tax int64
	// Start and End bound when the goods arrive or are ready.
	Start, End time.Time
}

// Fee is one further row of the bill.
type Fee struct {
	Title  string
	Amount int64
}

// Saving is a discount that belongs to no line.
type Saving struct {
	// Code is the shopper's code that earns it. Empty makes it automatic.
	Code  string
	Title string
	// Amount is taken off, up to what is left to pay before tax.
	Amount int64
	// OnSlot takes it off the selected slot's price only. [ucp.MaxAmount] then makes that free.
	OnSlot bool
}

// Attempt is one try at taking a checkout's total. It is stored before your provider is called.
type Attempt struct {
	// ID is the idempotency key to give your provider.
	ID         string `json:"id"`
	CheckoutID string `json:"checkout_id"`
	// HandlerID says which provider. It is empty for a total of zero.
	HandlerID string `json:"handler_id,omitzero"`
	// Amount is in minor units.
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
}

// Charge is what [Config.Charge] is asked to do. Do not modify it.
type Charge struct {
	Attempt
	// Instrument has a Credential, which is kept nowhere. It is empty if the agent sent none, as
	// for cash on delivery.
	Instrument Instrument
	// Checkout is what is being paid for.
	Checkout *Checkout
	// Signals is what the platform observed of the shopper, for fraud checks.
	Signals ucp.Signals
}

// Outcome is what became of an attempt. The zero value means that it is not known yet.
type Outcome struct {
	verdict verdict
	text    string
}

type verdict int

const (
	unknown verdict = iota
	paid
	declined
	needsBuyer
	neverSeen
)

// Paid reports that the money is taken, under your provider's reference.
func Paid(reference string) Outcome { return Outcome{paid, reference} }

// Declined reports that the attempt took no money and never will. The shopper is shown the
// reason, which may be empty, and can try again.
func Declined(reason string) Outcome { return Outcome{declined, reason} }

// NeedsBuyer is like [Declined], but sends the shopper to pay on your page, as for 3-D Secure.
func NeedsBuyer(reason string) Outcome { return Outcome{needsBuyer, reason} }

// NeverSeen reports that your provider has no record of the attempt.
func NeverSeen() Outcome { return Outcome{verdict: neverSeen} }

// Purchase is what [Config.PlaceOrder] is given.
type Purchase struct {
	// Order has the same ID on every try. You may set its Label. If [Config.Orders] is nil, you
	// must set its PermalinkURL, and may replace its ID.
	Order *order.Order
	// Checkout is what was paid for. Do not modify it.
	Checkout *Checkout
	// Place and SlotID are where and when the goods go.
	Place  ucp.Hint
	SlotID string
	// CartID is the cart that was bought, or empty.
	CartID string
	// Attempt is the one that paid, and Reference what was given to [Paid].
	Attempt   Attempt
	Reference string
}
