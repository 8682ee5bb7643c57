package ucptest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Status is how a check ended.
type Status string

// The statuses of a [Result]. A [Finding] is Failed or Warned.
const (
	Passed  Status = "pass"
	Warned  Status = "warn"
	Failed  Status = "fail"
	Skipped Status = "skip"
)

// Finding is one broken rule. Like all text in a report, it holds no token and no control character.
type Finding struct {
	Status Status `json:"status"`
	// Rule is the rule, in a sentence.
	Rule string `json:"rule"`
	// Operation is the one whose answer broke it, if any.
	Operation string `json:"operation,omitzero"`
	// Path is the RFC 9535 path in the UCP payload, or names another part of the answer.
	Path     string `json:"path"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
	// Request is a curl command for a POSIX shell that repeats the request. It reads credentials
	// from $UCPKIT_TOKEN, $UCPKIT_OTHER_TOKEN and $UCPKIT_API_KEY, and is not signed.
	Request string `json:"request"`
}

// String returns the finding on several lines.
func (f Finding) String() string {
	label := map[Status]string{Warned: "warning: "}[f.Status]
	where := f.Path
	if f.Operation != "" {
		where += " in " + f.Operation
	}
	return fmt.Sprintf("%s%s\n  at:       %s\n  expected: %s\n  got:      %s\n  repeat:   %s", label, f.Rule, where, f.Expected, f.Got, f.Request)
}

// Result is the outcome of one check.
type Result struct {
	Name string `json:"name"`
	// Transport is "rest" or "mcp", or empty for a check of neither.
	Transport string `json:"transport,omitzero"`
	Status    Status `json:"status"`
	// Reason says why the check, or a part of it, was skipped.
	Reason   string        `json:"reason,omitzero"`
	Findings []Finding     `json:"findings,omitzero"`
	Duration time.Duration `json:"duration_ns"`
}

// String returns one line, followed by the findings.
func (r Result) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s  %-4s  %s", strings.ToUpper(string(r.Status)), r.Transport, r.Name)
	if r.Reason != "" {
		out.WriteString(": " + r.Reason)
	}
	for _, f := range r.Findings {
		out.WriteString(strings.ReplaceAll("\n"+f.String(), "\n", "\n      "))
	}
	return out.String()
}

// Latency is how long an operation took on one transport, refusals included.
type Latency struct {
	Operation string        `json:"operation"`
	Transport string        `json:"transport"`
	Calls     int           `json:"calls"`
	Median    time.Duration `json:"median_ns"`
	Max       time.Duration `json:"max_ns"`
}

// Report is the outcome of a run.
type Report struct {
	// Results are in the order in which the checks ended.
	Results []Result `json:"checks"`
	// Incomplete says why the run proves too little to pass: it could not start, was cut short,
	// or could buy nothing.
	Incomplete []string      `json:"incomplete,omitzero"`
	Latencies  []Latency     `json:"latencies"`
	Duration   time.Duration `json:"duration_ns"`
}

// Count returns how many checks have that status.
func (r *Report) Count(status Status) (n int) {
	for _, result := range r.Results {
		if result.Status == status {
			n++
		}
	}
	return n
}

// Err returns nil if the run was complete and no check failed. Otherwise its text has every
// failed check, and why the run was incomplete.
func (r *Report) Err() error {
	var lines []string
	for _, result := range r.Results {
		if result.Status == Failed || result.Status == Skipped && len(r.Incomplete) > 0 && strings.HasPrefix(result.Name, "scenario") {
			lines = append(lines, result.String())
		}
	}
	for _, reason := range r.Incomplete {
		lines = append(lines, "INCOMPLETE  "+reason)
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.New("ucptest: the shop did not pass\n" + strings.Join(lines, "\n"))
}

type timed struct{ operation, transport string }

func (r *run) latencies() []Latency {
	var all []Latency
	for key, times := range r.timings {
		slices.Sort(times)
		all = append(all, Latency{key.operation, key.transport, len(times), times[len(times)/2], times[len(times)-1]})
	}
	slices.SortFunc(all, func(a, b Latency) int {
		return cmp.Or(cmp.Compare(a.Operation, b.Operation), cmp.Compare(b.Transport, a.Transport))
	})
	return all
}
