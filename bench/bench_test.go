package main

import (
	"testing"
)

// TestPeersAnswerAsUcpkitDoes keeps the comparison fair as the payloads change.
func TestPeersAnswerAsUcpkitDoes(t *testing.T) {
	for _, p := range peers {
		for _, j := range jobs {
			t.Run(p.name+"/"+j.name, func(*testing.T) {
				requireSamePayload(newRequest(p.wire, j.op, "", j.payload), newUcpkit(), p)
			})
		}
	}
}

// BenchmarkUcpkit runs the comparison's calls on ucpkit alone, for profiling.
func BenchmarkUcpkit(b *testing.B) {
	for _, wire := range []string{overREST, overMCP} {
		for _, j := range jobs {
			b.Run(wire+"/"+j.name, func(b *testing.B) {
				b.ReportAllocs()
				for call := newRequest(wire, j.op, "", j.payload).repeat(newUcpkit()); b.Loop(); {
					call()
				}
			})
		}
	}
}

// BenchmarkEngine updates a five-line cart on the cart engine, for profiling.
func BenchmarkEngine(b *testing.B) {
	b.ReportAllocs()
	for call := engineUpdate(overREST, 5); b.Loop(); {
		call()
	}
}
