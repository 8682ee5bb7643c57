// Grocery runs Valley Grocers, a whole store on ucpkit: two shops in Chicago, a catalog, carts,
// checkout with a demo payment provider, orders, and the web pages that shoppers land on.
//
//	go run ./examples/grocery
//
// Start reading at server.go, which wires it together. The files beside it hold the facts that
// the SDK asks a merchant for; the packages under internal stand for what a shop already has.
package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // Opening hours and slots are in Chicago's time, wherever this runs.

	"github.com/ucpkit/ucpkit/mcp"
)

type config struct {
	addr, baseURL, db, tlsCert, tlsKey string
	products                           int

	deliveryOnly, requireSavedAddress bool
	localPlatforms, requireSignatures bool

	stdio, simple bool
	token         string
}

func main() {
	var c config
	flag.StringVar(&c.addr, "addr", "", "listen `address` (default 127.0.0.1:8080 or, with -stdio, any free port)")
	flag.StringVar(&c.baseURL, "base-url", "", "public `URL` (default from -addr)")
	flag.StringVar(&c.db, "db", "grocery.db", "`database`: memory, a SQLite file or a postgres:// URL")
	flag.StringVar(&c.tlsCert, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	flag.StringVar(&c.tlsKey, "tls-key", "", "the certificate's key, in a PEM `file`")
	flag.IntVar(&c.products, "products", 0, "pad the catalog to `N` products, for load")
	flag.BoolVar(&c.deliveryOnly, "delivery-only", false, "offer no pickup")
	flag.BoolVar(&c.requireSavedAddress, "require-saved-address", false, "deliver only to shoppers who have saved an address")
	flag.BoolVar(&c.localPlatforms, "local-platforms", false, "for development: let platform profiles and webhooks be on loopback")
	flag.BoolVar(&c.requireSignatures, "require-signatures", false, "refuse unsigned calls, and turn the flat tools off")
	flag.BoolVar(&c.stdio, "stdio", false, "serve MCP on standard input and output")
	flag.BoolVar(&c.simple, "simple", false, "with -stdio, serve the four flat tools")
	flag.StringVar(&c.token, "token", "", "with -stdio, the account's `token`, such as demo-saved")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := run(ctx, c); err != nil {
		fmt.Fprintln(os.Stderr, "grocery:", err)
		os.Exit(1)
	}
}

func (c *config) check() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("%q is not a flag; see -help", flag.Arg(0))
	case (c.tlsCert == "") != (c.tlsKey == ""):
		return errors.New("-tls-cert and -tls-key go together")
	case !c.stdio && (c.simple || c.token != ""):
		return errors.New("-simple and -token need -stdio")
	case c.stdio && c.requireSignatures:
		return errors.New("-stdio cannot carry signatures; leave out -require-signatures")
	case c.token != "" && accounts[c.token] == nil:
		return errors.New("-token must be demo-saved, demo-store, demo-empty or demo-readonly")
	case c.db == "":
		return errors.New("-db must be memory, a SQLite file or a postgres:// URL")
	}
	return nil
}

func run(ctx context.Context, c config) error {
	if err := c.check(); err != nil {
		return err
	}
	db, closeDB, err := openStore(ctx, c.db)
	if err != nil {
		return fmt.Errorf("-db: %w", err)
	}
	defer closeDB()
	listener, err := listen(&c)
	if err != nil {
		return err
	}
	defer listener.Close()
	var certificate tls.Certificate
	if c.tlsCert != "" {
		if certificate, err = tls.LoadX509KeyPair(c.tlsCert, c.tlsKey); err != nil {
			return fmt.Errorf("-tls-cert and -tls-key: %w", err)
		}
	}
	a, err := newApp(ctx, c, db, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err != nil {
		return err
	}

	web := a.server.HTTPServer(c.addr, a.mux)
	serve := func() error { return web.Serve(listener) }
	if c.tlsCert != "" {
		web.TLSConfig.Certificates = []tls.Certificate{certificate}
		serve = func() error { return web.ServeTLS(listener, "", "") }
	}
	if !c.stdio {
		greet(os.Stdout, c, listener.Addr())
		return a.server.Run(ctx, web, serve)
	}

	// Standard output is MCP's alone. Pictures and links need the web server, which stops once
	// the last call has its answer.
	greet(os.Stderr, c, listener.Addr())
	serveStdio := mcp.ServeStdio
	if c.simple {
		serveStdio = a.flatTools.ServeStdio
	}
	webCtx, stopWeb := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error)
	go func() { stopped <- a.server.Run(webCtx, web, serve) }()
	err = serveStdio(ctx, a.server.Host(), c.token)
	stopWeb()
	return errors.Join(err, <-stopped)
}

// listen opens the address, and derives the base URL from it unless there is one.
func listen(c *config) (net.Listener, error) {
	if c.stdio {
		c.addr = cmp.Or(c.addr, "127.0.0.1:0") // Each assistant starts a process of its own.
	}
	c.addr = cmp.Or(c.addr, "127.0.0.1:8080")
	listener, err := net.Listen("tcp", c.addr)
	if err != nil {
		return nil, fmt.Errorf("-addr: %w", err)
	}
	host, _, _ := net.SplitHostPort(c.addr) // Listen has parsed both.
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	scheme := "http://"
	if c.tlsCert != "" {
		scheme = "https://"
	}
	c.baseURL = strings.TrimRight(cmp.Or(c.baseURL, scheme+net.JoinHostPort(host, port)), "/")
	return listener, nil
}

func greet(w io.Writer, c config, addr net.Addr) {
	fmt.Fprintf(w, "Valley Grocers is open at %s (listening on %s). Try:\n\n", c.baseURL, addr)
	if c.requireSignatures {
		base, _ := url.Parse(c.baseURL) // The server has checked it.
		fmt.Fprintf(w, "  curl -s %s://%s/.well-known/ucp\n\n", base.Scheme, base.Host)
		return
	}
	fmt.Fprintf(w, `  curl -s %s/catalog/search -H 'Content-Type: application/json' -H 'UCP-Agent: profile="%s"' -d '{"query": "salted butter"}'`+"\n\n",
		c.baseURL, groceryAgent)
}
