package cart

import (
	"cmp"
	"errors"
	"maps"

	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucp"
)

// offeredConsent returns a checked copy of the merchant's purposes, marked as its defaults.
func offeredConsent(offered ucp.Consent) (ucp.Consent, error) {
	offered = maps.Clone(offered)
	for name, purpose := range offered {
		purpose.Source = cmp.Or(purpose.Source, ucp.SourceBusiness)
		purpose.Segments = maps.Clone(purpose.Segments)
		for part, segment := range purpose.Segments {
			segment.Source = cmp.Or(segment.Source, ucp.SourceBusiness)
			purpose.Segments[part] = segment
		}
		offered[name] = purpose
	}
	_, err := wire.Marshal(&ucp.Buyer{Consent: offered}, wire.Options{})
	return offered, errors.Join(err, offered.Described())
}

// consent returns the shopper's choices. Those sent with a new cart are ignored, since no
// response has offered them yet; those left out of an update stay as they were.
func (e *Engine) consent(req *Contents, previous *Cart) ucp.Consent {
	if previous == nil {
		return e.config.Consent.With(nil)
	}
	kept := e.config.Consent.With(previous.Buyer.Consent)
	if len(req.Buyer.Consent) == 0 {
		return kept
	}
	return kept.With(req.Buyer.Consent)
}
