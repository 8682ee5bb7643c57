// Command ucpkit checks and calls a UCP merchant, written in any language.
//
//	ucpkit check [flags] URL
//	ucpkit call [flags] URL OPERATION [ID] [JSON]
//
// It exits with 0 on success, 1 on findings or a refused call, and 2 if it could not run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/ucpkit/ucpkit/internal/printable"
	"github.com/ucpkit/ucpkit/signature"
	"github.com/ucpkit/ucpkit/ucp"
	"github.com/ucpkit/ucpkit/ucptest"
)

const (
	exitOK = iota
	exitFindings
	exitCannotRun
)

const usage = `ucpkit checks and calls a UCP merchant.

  ucpkit check [flags] URL                        play the grocery journeys, and report what is wrong
  ucpkit call [flags] URL OPERATION [ID] [JSON]   make one call

Run "ucpkit check -h" or "ucpkit call -h" for the flags.
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)   // The first signal lets carts be cancelled; a second ends the process.
	signal.Ignore(syscall.SIGPIPE) // So does a reader that leaves early.
	os.Exit(console{os.Stdin, os.Stdout, os.Stderr, os.Getenv}.run(ctx, os.Args[1:]))
}

// console is the process's surroundings.
type console struct {
	in       io.Reader
	out, err io.Writer
	getenv   func(string) string
}

func (c console) run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		fmt.Fprint(c.err, usage)
		return exitCannotRun
	}
	var status int
	var err error
	switch args[0] {
	case "check":
		status, err = c.check(ctx, args[1:])
	case "call":
		status, err = c.call(ctx, args[1:])
	case "help", "-h", "-help", "--help":
		fmt.Fprint(c.out, usage)
	default:
		status, err = exitCannotRun, fmt.Errorf(`there is no command %q; there are "check" and "call"`, args[0])
	}
	if errors.Is(err, flag.ErrHelp) {
		return exitOK
	}
	if err != nil {
		fmt.Fprintln(c.err, "ucpkit:", printable.Line(err.Error()))
	}
	return status
}

// parse reads flags wherever they stand, and returns the other arguments.
func (c console) parse(flags *flag.FlagSet, help string, args []string) (rest []string, err error) {
	flags.SetOutput(io.Discard)
	for len(args) > 0 {
		switch err := flags.Parse(args); {
		case errors.Is(err, flag.ErrHelp):
			fmt.Fprint(c.out, help, "\nFlags, before or after the URL:\n")
			flags.SetOutput(c.out)
			flags.PrintDefaults()
			return nil, err
		case err != nil:
			return nil, fmt.Errorf(`%w; see "ucpkit %s -h"`, err, flags.Name())
		}
		left := flags.Args()
		if read := len(args) - len(left); len(left) == 0 || read > 0 && args[read-1] == "--" {
			return append(rest, left...), nil
		}
		rest, args = append(rest, left[0]), left[1:]
	}
	return rest, nil
}

// secret defines a flag that falls back on an environment variable, which help never shows.
func (c console) secret(flags *flag.FlagSet, into *ucp.Secret, name, variable, help string) {
	set := func(value string) error {
		value = strings.TrimSpace(value)
		if scheme, token, found := strings.Cut(value, " "); found && strings.EqualFold(scheme, "Bearer") {
			value = strings.TrimSpace(token)
		}
		*into = ucp.Secret(value)
		return nil
	}
	_ = set(c.getenv(variable))
	flags.Func(name, help+" (default $"+variable+")", set)
}

// caller is who both commands call as.
type caller struct {
	token, apiKey           ucp.Secret
	profile, keyFile, keyID string
}

func (c console) callerFlags(flags *flag.FlagSet) *caller {
	who := new(caller)
	c.secret(flags, &who.token, "token", "UCPKIT_TOKEN", "a shopper's bearer `token`")
	c.secret(flags, &who.apiKey, "api-key", "UCPKIT_API_KEY", "the platform's API `key`")
	flags.StringVar(&who.profile, "profile", ucptest.GuideProfile, "the `URL` of the platform's profile")
	flags.StringVar(&who.keyFile, "signing-key", "", "sign each call with the private key in this PEM `file`")
	flags.StringVar(&who.keyID, "key-id", "", "that key's `kid` in the platform's profile (default its thumbprint)")
	return who
}

// key returns nil if there is none.
func (who *caller) key() (*signature.Key, error) {
	if who.keyFile == "" {
		return nil, nil
	}
	data, err := os.ReadFile(who.keyFile)
	if err != nil {
		return nil, fmt.Errorf("-signing-key: %w", err)
	}
	return signature.ParsePEM(who.keyID, data)
}

// document returns an argument itself, the file that it names after @, or standard input for -.
func (c console) document(arg string) ([]byte, error) {
	if arg == "-" || arg == "@-" {
		return io.ReadAll(c.in)
	}
	if name, ok := strings.CutPrefix(arg, "@"); ok {
		return os.ReadFile(name)
	}
	return []byte(arg), nil
}
