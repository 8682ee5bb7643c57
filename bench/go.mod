module github.com/ucpkit/ucpkit/bench

go 1.26.0

require (
	github.com/ucpkit/ucpkit v0.0.0
	github.com/mark3labs/mcp-go v1.6.0
)

// The benchmarks measure the checkout that they lie in.
replace github.com/ucpkit/ucpkit => ../
