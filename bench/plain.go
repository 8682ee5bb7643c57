package main

import "github.com/ucpkit/ucpkit/ucp"

// The peers' types hold just the members that the benchmark sends, which favours the peers.

type envelope struct {
	Version      string               `json:"version"`
	Capabilities map[string][]version `json:"capabilities"`
}

type version struct {
	Version string `json:"version"`
}

func envelopeOf(capability string) envelope {
	return envelope{ucp.Version, map[string][]version{capability: {{ucp.Version}}}}
}

var cartEnvelope, searchEnvelope = envelopeOf(ucp.CapCart), envelopeOf(ucp.CapCatalogSearch)

type plainContext struct {
	PostalCode string `json:"postal_code,omitempty"`
}

type cartRequest struct {
	Context   plainContext `json:"context"`
	LineItems []struct {
		Item struct {
			ID string `json:"id"`
		} `json:"item"`
		Quantity int64 `json:"quantity"`
	} `json:"line_items"`
}

type plainCart struct {
	UCP         envelope    `json:"ucp"`
	ID          string      `json:"id"`
	LineItems   []plainLine `json:"line_items"`
	Currency    string      `json:"currency"`
	Totals      []total     `json:"totals"`
	ContinueURL string      `json:"continue_url"`
}

type plainLine struct {
	ID       string    `json:"id"`
	Item     plainItem `json:"item"`
	Quantity int64     `json:"quantity"`
	Totals   []total   `json:"totals"`
}

type plainItem struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Price    int64  `json:"price"`
	ImageURL string `json:"image_url"`
}

type total struct {
	Type        string `json:"type"`
	DisplayText string `json:"display_text"`
	Amount      int64  `json:"amount"`
}

func totals(amount int64) []total {
	return []total{{"subtotal", "Subtotal", amount}, {"total", "Total", amount}}
}

func createCart(req *cartRequest) *plainCart {
	c := &plainCart{UCP: cartEnvelope, ID: cartID, Currency: "USD", ContinueURL: continueURL, LineItems: make([]plainLine, len(req.LineItems))}
	var sum int64
	for i, line := range req.LineItems {
		g := shelfByID[line.Item.ID]
		amount := g.price * line.Quantity
		c.LineItems[i] = plainLine{g.lineID, plainItem{g.id, g.title, g.price, g.image}, line.Quantity, totals(amount)}
		sum += amount
	}
	c.Totals = totals(sum)
	return c
}

type searchRequest struct {
	Query   string       `json:"query"`
	Context plainContext `json:"context"`
}

type plainResult struct {
	UCP        envelope       `json:"ucp"`
	Products   []plainProduct `json:"products"`
	Pagination struct {
		HasNextPage bool `json:"has_next_page"`
	} `json:"pagination"`
}

type plainProduct struct {
	ID          string         `json:"id"`
	Title       string         `json:"title"`
	Description description    `json:"description"`
	PriceRange  priceRange     `json:"price_range"`
	Variants    []plainVariant `json:"variants"`
}

type plainVariant struct {
	ID           string       `json:"id"`
	Title        string       `json:"title"`
	Description  description  `json:"description"`
	Price        price        `json:"price"`
	Availability availability `json:"availability"`
}

type description struct {
	Plain string `json:"plain"`
}

type price struct {
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
}

type priceRange struct {
	Min price `json:"min"`
	Max price `json:"max"`
}

type availability struct {
	Available bool   `json:"available"`
	Status    string `json:"status"`
}

func searchCatalog(*searchRequest) *plainResult {
	return &plainResult{UCP: searchEnvelope, Products: plainProducts}
}

var plainProducts = func() []plainProduct {
	list := make([]plainProduct, searchSize)
	for i := range list {
		g := &shelf[i]
		p := price{g.price, "USD"}
		list[i] = plainProduct{g.productID, g.title, description{g.about}, priceRange{p, p},
			[]plainVariant{{g.id, g.title, description{g.about}, p, availability{true, "in_stock"}}}}
	}
	return list
}()
