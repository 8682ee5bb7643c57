package ucp

import "errors"

// Description is a text in one or more formats. Make a plain one with [Plain].
type Description struct {
	Plain    string `json:"plain,omitzero"`
	HTML     string `json:"html,omitzero"`
	Markdown string `json:"markdown,omitzero"`
	Extra    Extra  `json:",omitzero"`
}

// Plain returns a description in plain text.
func Plain(text string) Description { return Description{Plain: text} }

// Validate checks that there is some text.
func (d *Description) Validate() error {
	if d.Plain == "" && d.HTML == "" && d.Markdown == "" && len(d.Extra) == 0 {
		return errors.New("needs plain, html or markdown text")
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*Description) SchemaRule() string { return `{"minProperties": 1}` }

// Link is a page that the shopper may need.
type Link struct {
	// Type is open. The usual ones are privacy_policy, terms_of_service, refund_policy,
	// shipping_policy and faq.
	Type  string `json:"type"`
	URL   string `json:"url" ucp:"format=uri"`
	Title string `json:"title,omitzero"`
	Extra Extra  `json:",omitzero"`
}

// Policy is a term of sale, such as returns or a warranty.
type Policy struct {
	// Type is a reverse-domain name.
	Type        string      `json:"type" ucp:"format=name"`
	Description Description `json:"description"`
	// AppliesTo holds the RFC 9535 paths of what it covers. Nil means the whole response.
	AppliesTo []string `json:"applies_to,omitzero"`
	URL       string   `json:"url,omitzero" ucp:"format=uri"`
	Extra     Extra    `json:",omitzero"`
}

// Actions lists outstanding work for the platform, by the reverse-domain name of its type.
// Types come from negotiated extensions.
type Actions map[string][]Action

// Validate checks that no type has an empty list.
func (a *Actions) Validate() error {
	for _, instances := range *a {
		if len(instances) == 0 {
			return errors.New("each type needs at least one action; leave out a type that has none")
		}
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*Actions) SchemaRule() string { return `{"additionalProperties": {"minItems": 1}}` }

// Action is one piece of outstanding work.
type Action struct {
	// ID is stable while the action is outstanding, and is never used again.
	ID     string         `json:"id"`
	Config map[string]any `json:"config,omitzero"`
	Extra  Extra          `json:",omitzero"`
}

// Page says where a page of a search stands.
type Page struct {
	// Cursor asks for the next page, and is required when there is one.
	Cursor      string `json:"cursor,omitzero"`
	HasNextPage bool   `json:"has_next_page"`
	// TotalCount is the number of results on all pages, if known.
	TotalCount *int  `json:"total_count,omitzero" ucp:"min=0"`
	Extra      Extra `json:",omitzero"`
}

// Validate checks that a next page can be asked for.
func (p *Page) Validate() error {
	if p.HasNextPage && p.Cursor == "" {
		return errors.New("needs a cursor when has_next_page is true")
	}
	return nil
}

// SchemaRule states Validate in JSON Schema.
func (*Page) SchemaRule() string {
	return `{"anyOf": [{"required": ["cursor"]}, {"properties": {"has_next_page": {"enum": [false]}}}]}`
}
