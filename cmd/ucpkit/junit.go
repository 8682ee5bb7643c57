package main

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ucpkit/ucpkit/ucptest"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Time    string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }

// writeJUnit writes a case for each check, and one in error for each reason why the run was incomplete.
func writeJUnit(w io.Writer, report *ucptest.Report) error {
	suite := junitSuite{
		Name: "ucpkit check", Time: seconds(report.Duration), Tests: len(report.Results) + len(report.Incomplete),
		Failures: report.Count(ucptest.Failed), Errors: len(report.Incomplete), Skipped: report.Count(ucptest.Skipped),
	}
	for _, r := range report.Results {
		c := junitCase{Class: cmp.Or(r.Transport, "shop"), Name: r.Name, Time: seconds(r.Duration)}
		switch r.Status {
		case ucptest.Failed:
			first := slices.IndexFunc(r.Findings, func(f ucptest.Finding) bool { return f.Status == ucptest.Failed })
			c.Failure = &junitNote{r.Findings[first].Rule, r.String()}
		case ucptest.Skipped:
			c.Skipped = &junitNote{Message: r.Reason}
		case ucptest.Warned:
			c.Output = r.String()
		}
		suite.Cases = append(suite.Cases, c)
	}
	for i, reason := range report.Incomplete {
		suite.Cases = append(suite.Cases, junitCase{Class: "run", Name: fmt.Sprint("incomplete-", i+1), Time: seconds(0), Error: &junitNote{Message: reason}})
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}
