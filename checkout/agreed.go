package checkout

import (
	"context"
	"fmt"

	"github.com/ucpkit/ucpkit/ucp"
)

type agreedKey struct{}

// OnlyIf returns a context in which completion charges only a checkout that ok accepts, and
// otherwise answers [CodeChanged]. It is for a transport that adapts another protocol, and knows
// better than the server what its caller has been shown.
func OnlyIf(ctx context.Context, ok func(*Checkout) bool) context.Context {
	return context.WithValue(ctx, agreedKey{}, ok)
}

func agreed(ctx context.Context, c *Checkout) bool {
	ok, set := ctx.Value(agreedKey{}).(func(*Checkout) bool)
	return !set || ok(c)
}

func (c *Checkout) changed() ucp.Message {
	return ucp.Recoverable(CodeChanged, fmt.Sprintf(
		"Nothing was charged, because the checkout has changed. Its total is now %s %s. Check the items, place and time before paying.",
		ucp.Decimal(c.Total(), ucp.MinorDigits(c.Currency)), c.Currency)).At("$.totals")
}
