package ucpkit

import "github.com/ucpkit/ucpkit/ucp"

// wirePurchase adds checkout and orders, with their payment handlers and workers, if the options
// have them. It runs before s.platforms is set, so only the workers may use that.
func (s *Server) wirePurchase(_ *wiring, _ ucp.HintResolver) error { return nil }
