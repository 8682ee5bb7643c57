// Package ucpkit serves the Universal Commerce Protocol for a merchant, so that AI agents can
// find its stores, search its catalog, fill a cart and pay, over MCP or REST.
//
// Implement [Merchant], or embed the engines of packages location and cart and supply facts
// only. [New] wraps it in a [Server], which is one http.Handler. Whatever the merchant's methods
// do, the server checks requests and responses, writes the envelope, resolves hints, keeps
// shoppers apart and makes retries safe.
package ucpkit

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"

	"github.com/ucpkit/ucpkit/cart"
	"github.com/ucpkit/ucpkit/catalog"
	"github.com/ucpkit/ucpkit/internal/guard"
	"github.com/ucpkit/ucpkit/internal/pipeline"
	"github.com/ucpkit/ucpkit/internal/platform"
	"github.com/ucpkit/ucpkit/location"
	"github.com/ucpkit/ucpkit/order"
	"github.com/ucpkit/ucpkit/ucp"
)

// Merchant is the seven operations of grocery ordering. It will never grow: further capabilities
// are interfaces of their own, given in [Options].
type Merchant interface {
	location.Service // SearchLocations, LookupLocations
	catalog.Service  // SearchCatalog
	cart.Service     // CreateCart, GetCart, UpdateCart, CancelCart
}

// Server is a merchant's UCP endpoints, as one http.Handler. It is safe for concurrent use.
type Server struct {
	options   Options
	base      *url.URL
	host      *ucp.Host
	router    router
	bindings  []*ucp.Binding
	pipeline  *pipeline.Pipeline
	platforms *platform.Registry
	// outbound fetches profiles and sends webhooks.
	outbound *guard.Client
	webhooks *order.Webhooks

	workers     sync.WaitGroup
	stopWorkers context.CancelFunc
	endStreams  func()
}

// wiring is what the server offers, gathered from the merchant and the options.
type wiring struct {
	capabilities    []ucp.Capability
	paymentHandlers ucp.PaymentHandlers
	// workers run in the background from the end of New until Shutdown.
	workers []func(context.Context)
}

// New returns the server of a merchant, or an error that names each option to mend. It makes no
// network call. The server does background work until [Server.Shutdown].
func New(merchant Merchant, options Options) (*Server, error) {
	s, err := build(merchant, options)
	if err != nil {
		return nil, fmt.Errorf("ucpkit: %w", err)
	}
	return s, nil
}

func build(merchant Merchant, options Options) (*Server, error) {
	if merchant == nil {
		return nil, errors.New("the merchant is nil")
	}
	base, err := options.complete()
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, base: base, outbound: guard.New(guard.Config{AllowLoopback: options.LocalPlatforms})}
	w, err := s.wire(merchant)
	if err != nil {
		return nil, err
	}
	s.platforms, err = platform.New(platform.Config{
		Pinned: options.Platforms, Offered: w.capabilities, BaseURL: base, Client: s.outbound, Logger: options.Logger,
		ListedOnly: options.ListedPlatformsOnly, RequireSignatures: options.RequireSignatures,
	})
	if err != nil {
		return nil, err
	}
	if s.pipeline, err = pipeline.New(s.pipelineConfig(w)); err != nil {
		return nil, err
	}
	if err := s.attach(w); err != nil {
		return nil, err
	}
	if err := s.publish(w); err != nil {
		return nil, err
	}
	s.start(append(w.workers, s.sweep))
	return s, nil
}

// wire gathers the capabilities, each inside its rules.
func (s *Server) wire(merchant Merchant) (*wiring, error) {
	o := &s.options
	places := location.Rules{DeliveryOnly: o.DeliveryOnly, RequireSavedAddress: o.RequireSavedAddress, Limits: o.Limits}
	browse, purchase := places.Hints(merchant)
	carts, err := cart.Rules{
		Store: o.Store, Backend: o.Backend, Hint: purchase, Limits: o.Limits, FallbackImageURL: o.FallbackImageURL,
	}.Capabilities(merchant)
	if err != nil {
		return nil, err
	}
	w := &wiring{capabilities: places.Capabilities(merchant)}
	products := catalog.Rules{Hint: browse, Limits: o.Limits}
	for _, c := range o.Capabilities {
		if c.Name != ucp.CapFulfillment && slices.Contains(c.Extends, ucp.CapCatalogSearch) {
			products.Extensions = append(products.Extensions, c.Name)
		}
	}
	w.capabilities = append(w.capabilities, products.Capabilities(merchant, o.CatalogLookup)...)
	w.capabilities = append(w.capabilities, carts...)
	if err := s.wirePurchase(w, purchase); err != nil {
		return nil, err
	}
	if w.capabilities, err = completeCapabilities(append(w.capabilities, o.Capabilities...)); err != nil {
		return nil, err
	}
	if err := o.checkGuests(w.capabilities); err != nil {
		return nil, err
	}
	if linking, ok := s.identityLinking(w.capabilities); ok {
		w.capabilities = append(w.capabilities, linking)
	}
	return w, nil
}

func (s *Server) pipelineConfig(w *wiring) pipeline.Config {
	o := &s.options
	config := pipeline.Config{
		BaseURL: s.base, Store: o.Store, Capabilities: w.capabilities, Platforms: s.platforms,
		Auth: o.Auth, Open: o.openToGuests, Middleware: o.Middleware, Observers: o.Observers,
		Limits: o.Limits, Logger: o.Logger, ContinueURL: o.ContinueURL, SignAll: o.SignResponses,
	}
	if len(o.SigningKeys) > 0 {
		config.Signer = o.SigningKeys[0]
	}
	if o.RateLimit.PerSecond > 0 {
		config.RateLimiter = pipeline.NewRateLimiter(o.RateLimit.PerSecond, o.RateLimit.Burst)
	}
	return config
}

// attach hands the pipeline to each transport, and routes to what they serve.
func (s *Server) attach(w *wiring) error {
	o := &s.options
	s.host = &ucp.Host{
		Name: o.Name, BaseURL: s.base, Store: o.Store, Limits: o.Limits, Logger: o.Logger, RequireSignatures: o.RequireSignatures,
		Dispatch: s.pipeline.Dispatch, Authenticate: s.pipeline.Authenticate,
	}
	for _, capability := range w.capabilities {
		for i := range capability.Endpoints {
			s.host.Endpoints = append(s.host.Endpoints, &capability.Endpoints[i])
		}
	}
	s.router.prefix = s.base.EscapedPath()
	for _, transport := range o.Transports {
		binding, err := transport.Attach(s.host)
		if err != nil {
			return err
		}
		s.bindings = append(s.bindings, binding)
		for _, route := range binding.Routes {
			if err := s.router.add(route); err != nil {
				return err
			}
		}
	}
	return nil
}

// Host returns the server as a transport sees it, for mcp.ServeStdio and the like.
func (s *Server) Host() *ucp.Host { return s.host }
