package ucptest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ucpkit/ucpkit/internal/printable"
	"github.com/ucpkit/ucpkit/ucp"
)

// probe is a check in progress.
type probe struct {
	run    *run
	result Result
	start  time.Time
	judged bool // some rule was applied; a check without any is never a pass
	idle   bool // the check was skipped, whatever was judged on the way
	seen   map[string]bool
}

func (r *run) probe(transport, name string) *probe {
	return &probe{run: r, result: Result{Name: name, Transport: transport}, start: time.Now(), seen: map[string]bool{}}
}

// check runs one check, unless the run has stopped.
func (r *run) check(transport, name string, body func(*probe)) {
	if r.stopped() {
		return
	}
	p := r.probe(transport, name)
	if body(p); r.stopped() {
		p.skip("the run stopped")
	}
	p.result.Duration = time.Since(p.start)
	p.end()
}

func (p *probe) end() {
	r := &p.result
	switch {
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Status == Failed }):
		r.Status = Failed
	case len(r.Findings) > 0:
		r.Status = Warned
	case p.idle || !p.judged:
		r.Status, r.Reason = Skipped, cmp.Or(r.Reason, "no answer had anything for it to judge")
	default:
		r.Status = Passed
	}
	p.run.report.Results = append(p.run.report.Results, *r)
	if p.run.Progress != nil {
		p.run.Progress(*r)
	}
}

// skip gives the check up.
func (p *probe) skip(format string, args ...any) {
	p.idle = true
	p.note(format, args...)
}

// note says which part of the check was left out.
func (p *probe) note(format string, args ...any) {
	p.result.Reason = p.run.secrets.clean(fmt.Sprintf(format, args...))
}

// must applies a rule that is demanded to the value at got in x's answer, and returns ok.
func (p *probe) must(ok bool, x *exchange, rule string, got node, expected string) bool {
	return p.judge(Failed, ok, x, rule, got, expected)
}

// should is must for a rule that is only advised.
func (p *probe) should(ok bool, x *exchange, rule string, got node, expected string) bool {
	return p.judge(Warned, ok, x, rule, got, expected)
}

// equal is must for a value that is known.
func (p *probe) equal(x *exchange, rule string, got node, want any) bool {
	return p.must(got.is(want), x, rule, got, node{value: want, present: true}.String())
}

// demanded returns the status of breaking a rule that is demanded only in some cases.
func demanded(when bool) Status {
	if when {
		return Failed
	}
	return Warned
}

const maxFindings = 25

var index = regexp.MustCompile(`\[\d+\]`)

func (p *probe) judge(status Status, ok bool, x *exchange, rule string, got node, expected string) bool {
	if x.Response == nil { // The silence has been reported, or the run has stopped.
		return false
	}
	if p.judged = true; ok {
		return true
	}
	// One fault shows in each line of each answer, and is told once. Warnings never crowd out a failure.
	key := string(status) + rule + index.ReplaceAllString(got.path, "[]")
	if p.seen[key] || len(p.seen) >= maxFindings && p.seen[string(status)] {
		return false
	}
	p.seen[key], p.seen[string(status)] = true, true
	s := p.run.secrets
	p.result.Findings = append(p.result.Findings, Finding{
		Status: status, Rule: rule, Operation: x.operation,
		Path: s.clean(got.path), Expected: s.clean(expected), Got: s.clean(got.String()), Request: s.curl(x.Request, x.Sent),
	})
	return false
}

// secrets keeps credentials out of reports, also when a server echoes them.
type secrets struct {
	// variables has the shell's stand-in for each header value that is a credential.
	variables map[string]string
	patterns  []*regexp.Regexp
}

func secretsOf(c *Config) secrets {
	s := secrets{variables: map[string]string{
		"Bearer " + string(c.Token): "Bearer $UCPKIT_TOKEN", "Bearer " + string(c.OtherToken): "Bearer $UCPKIT_OTHER_TOKEN",
		string(c.APIKey): "$UCPKIT_API_KEY",
	}}
	all := []string{string(c.Token), string(c.OtherToken), string(c.APIKey)}
	if c.Instrument != nil && c.Instrument.Credential != nil {
		all = append(all, string(c.Instrument.Credential.Token))
		parse(mustJSON(c.Instrument.Credential.Extra)).walk(func(n node) { all = append(all, n.text()) })
	}
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) }) // One may hold another.
	for _, secret := range all {
		if secret == "" {
			continue
		}
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(secret, "")) + "|" + regexp.QuoteMeta(strings.Trim(string(mustJSON(secret)), `"`))
		if len(secret) < 8 && word.MatchString(secret) { // It would be found inside other words.
			pattern = `\b` + secret + `\b`
		}
		s.patterns = append(s.patterns, regexp.MustCompile(pattern))
	}
	return s
}

var word = regexp.MustCompile(`^\w+$`)

func (s secrets) redact(text string) string {
	for _, pattern := range s.patterns {
		text = pattern.ReplaceAllLiteralString(text, fmt.Sprint(ucp.Secret("")))
	}
	return printable.Line(text)
}

// clean makes a server's text fit for a report.
func (s secrets) clean(text string) string {
	text = s.redact(text)
	if short := fmt.Sprintf("%.400s", text); short != text {
		return short + "…"
	}
	return text
}

// curl returns the command that repeats a request.
func (s secrets) curl(r *http.Request, body []byte) string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(s.redact(text), "'", `'\''`) + "'" }
	words := []string{"curl", "-gi", "-X", r.Method, quote(r.URL.String())}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		value := r.Header.Get(name)
		switch variable := s.variables[value]; {
		case name == "Request-Id", name == "Content-Digest", name == "Cookie", strings.HasPrefix(name, "Signature"):
		case variable != "" && (name == "Authorization" || name == "X-Api-Key"):
			words = append(words, "-H", `"`+name+": "+variable+`"`)
		default:
			words = append(words, "-H", quote(name+": "+value))
		}
	}
	if len(body) > 0 {
		words = append(words, "--data-raw", quote(string(body)))
	}
	return strings.Join(words, " ")
}
