package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ucpkit/ucpkit/checkout"
	"github.com/ucpkit/ucpkit/internal/wire"
	"github.com/ucpkit/ucpkit/ucptest"
)

const checkHelp = `Usage: ucpkit check [flags] URL

Plays the grocery guide's scenarios against the shop at URL, on each transport that its profile
lists. It cancels the carts and checkouts that it makes, and pays only with -instrument.
Use test accounts: one with a saved address, and another with nothing saved.

  ucpkit check -token demo-saved -other-token demo-empty -query butter -postal-code 60614 http://127.0.0.1:8080

Exit status: 0 passed, 1 findings, 2 could not run, or could check too little.
`

func (c console) check(ctx context.Context, args []string) (int, error) {
	flags := flag.NewFlagSet("check", flag.ContinueOnError)
	var config ucptest.Config
	who := c.callerFlags(flags)
	c.secret(flags, &config.OtherToken, "other-token", "UCPKIT_OTHER_TOKEN", "a second shopper's `token`, to check isolation")
	flags.Func("query", "search `words` that find a product in stock; may be repeated (default butter, garlic and pasta)", func(q string) error {
		config.Queries = append(config.Queries, q)
		return nil
	})
	flags.StringVar(&config.PostalCode, "postal-code", "", "a postal `code` that the shop serves (default that of a saved place)")
	instrument := flags.String("instrument", "", "pay once on each transport with this test instrument: `JSON`, @FILE or -")
	asJSON := flags.Bool("json", false, "print the report as JSON")
	junit := flags.String("junit", "", "also write the report as JUnit XML to this `file`")
	rest, err := c.parse(flags, checkHelp, args)
	if err == nil && len(rest) != 1 {
		err = fmt.Errorf(`check takes the shop's URL and flags, and got %d other arguments; see "ucpkit check -h"`, len(rest))
	}
	if err == nil {
		config.Token, config.APIKey, config.Profile = who.token, who.apiKey, who.profile
		config.SigningKey, err = who.key()
	}
	if err == nil {
		config.Instrument, err = c.instrument(*instrument)
	}
	var file *os.File
	if err == nil && *junit != "" {
		file, err = os.Create(*junit) // Now, so that a bad path costs no run.
	}
	if err != nil {
		return exitCannotRun, err
	}

	if !*asJSON {
		config.Progress = func(r ucptest.Result) { fmt.Fprintln(c.out, r) }
	}
	report := ucptest.Run(ctx, rest[0], config)
	verdict, status := verdictOf(report)
	if *asJSON {
		err = writeJSON(c.out, verdict, report)
	} else {
		writeSummary(c.out, verdict, report)
	}
	if file != nil {
		err = errors.Join(err, writeJUnit(file, report), file.Close())
	}
	if err != nil {
		return exitCannotRun, err
	}
	return status, nil
}

func (c console) instrument(arg string) (*checkout.Instrument, error) {
	if arg == "" {
		return nil, nil
	}
	instrument := new(checkout.Instrument)
	data, err := c.document(arg)
	if err == nil {
		err = wire.Unmarshal(data, instrument, wire.Options{})
	}
	if err != nil {
		return nil, fmt.Errorf("-instrument: %w", err)
	}
	return instrument, nil
}

func verdictOf(report *ucptest.Report) (string, int) {
	switch {
	case report.Count(ucptest.Failed) > 0:
		return "failed", exitFindings
	case len(report.Incomplete) > 0:
		return "incomplete", exitCannotRun
	}
	return "passed", exitOK
}

func writeJSON(w io.Writer, verdict string, report *ucptest.Report) error {
	whole := *report
	whole.Results = append([]ucptest.Result{}, report.Results...) // Never null.
	whole.Latencies = append([]ucptest.Latency{}, report.Latencies...)
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(struct {
		Verdict string `json:"verdict"`
		ucptest.Report
	}{verdict, whole})
}

func writeSummary(w io.Writer, verdict string, report *ucptest.Report) {
	if len(report.Latencies) > 0 {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprint(table, "\nLatency\t\tcalls\tmedian\tmax\n")
		for _, l := range report.Latencies {
			fmt.Fprintf(table, "%s\t%s\t%d\t%.1f ms\t%.1f ms\n", l.Operation, l.Transport, l.Calls, l.Median.Seconds()*1e3, l.Max.Seconds()*1e3)
		}
		_ = table.Flush() // Like the rest of the text, it is for whoever still reads.
		fmt.Fprintln(w)
	}
	for _, reason := range report.Incomplete {
		fmt.Fprintln(w, "INCOMPLETE ", reason)
	}
	var unchecked []string
	for _, r := range report.Results {
		if r.Status == ucptest.Skipped && !slices.Contains(unchecked, r.Name) {
			unchecked = append(unchecked, r.Name)
		}
	}
	if len(unchecked) > 0 {
		fmt.Fprintf(w, "Not checked: %s.\n", strings.Join(unchecked, ", "))
	}
	sentence := map[string]string{"passed": "The shop passed", "failed": "The shop failed", "incomplete": "The shop could not be checked"}[verdict]
	fmt.Fprintf(w, "%s: %d passed, %d failed, %d warned, %d skipped, in %v.\n", sentence, report.Count(ucptest.Passed),
		report.Count(ucptest.Failed), report.Count(ucptest.Warned), report.Count(ucptest.Skipped), report.Duration.Round(time.Millisecond))
}
