package ucp

import (
	"errors"
	"maps"
)

// Standard purposes of consent, and the two standard segments of marketing.
const (
	ConsentAnalytics      = "dev.ucp.consent.analytics"
	ConsentMarketing      = "dev.ucp.consent.marketing"
	ConsentPreferences    = "dev.ucp.consent.preferences"
	ConsentSaleOrSharing  = "dev.ucp.consent.sale_or_sharing"
	ConsentMarketingEmail = ConsentMarketing + ".email"
	ConsentMarketingSMS   = ConsentMarketing + ".sms"
)

// ConsentSource says whose decision a consent is.
type ConsentSource string

// The sources of consent.
const (
	// SourceBusiness marks your default.
	SourceBusiness ConsentSource = "business"
	// SourcePlatform marks a choice that the shopper made with the agent.
	SourcePlatform ConsentSource = "platform"
)

// Consent holds the shopper's choices, by the reverse-domain name of each purpose.
type Consent map[string]ConsentPurpose

// ConsentPurpose is the choice for one use of the shopper's data.
type ConsentPurpose struct {
	// Granted is the choice, for all segments that have none of their own.
	Granted bool `json:"granted"`
	// Source is "platform" for the shopper's own choice, and "business" for a default.
	Source ConsentSource `json:"source" ucp:"enum=business|platform"`
	// Description tells the shopper what is asked. Responses have one.
	Description string `json:"description,omitzero"`
	Links       []Link `json:"links,omitzero"`
	// Segments refine the purpose, by channel for instance.
	Segments map[string]ConsentSegment `json:"segments,omitzero" ucp:"keys=name"`
	Extra    Extra                     `json:",omitzero"`
}

// ConsentSegment is the choice for one part of a purpose. It overrides the purpose's.
type ConsentSegment struct {
	// Granted is the choice.
	Granted bool `json:"granted"`
	// Source is "platform" for the shopper's own choice, and "business" for a default.
	Source ConsentSource `json:"source" ucp:"enum=business|platform"`
	// Description tells the shopper what is asked. Responses have one.
	Description string `json:"description,omitzero"`
	Links       []Link `json:"links,omitzero"`
	Extra       Extra  `json:",omitzero"`
}

// Granted reports the choice for a purpose or, if segment is not empty, for that part of it.
func (c Consent) Granted(purpose, segment string) bool {
	if s, ok := c[purpose].Segments[segment]; ok {
		return s.Granted
	}
	return c[purpose].Granted
}

// Described checks that each purpose and segment has a description, as in a response it must.
func (c Consent) Described() error {
	for _, purpose := range c {
		described := purpose.Description != ""
		for _, segment := range purpose.Segments {
			described = described && segment.Description != ""
		}
		if !described {
			return errors.New("each purpose of consent, and each of its segments, needs a description")
		}
	}
	return nil
}

// With returns c with the given choices. Names that c does not list are ignored, and c's texts
// are kept. Neither map is modified.
func (c Consent) With(choices Consent) Consent {
	merged := maps.Clone(c)
	for name, purpose := range c {
		choice, ok := choices[name]
		if !ok {
			continue
		}
		purpose.Granted, purpose.Source = choice.Granted, choice.Source
		purpose.Segments = maps.Clone(purpose.Segments)
		for part, segment := range purpose.Segments {
			if choice, ok := choice.Segments[part]; ok {
				segment.Granted, segment.Source = choice.Granted, choice.Source
				purpose.Segments[part] = segment
			}
		}
		merged[name] = purpose
	}
	return merged
}
