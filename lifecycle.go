package ucpkit

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"
)

func (s *Server) start(workers []func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	s.stopWorkers = cancel
	s.endStreams = sync.OnceFunc(func() {
		for _, binding := range s.bindings {
			if binding.Close != nil {
				binding.Close()
			}
		}
	})
	for _, worker := range workers {
		s.workers.Go(func() { worker(ctx) })
	}
}

// sweep removes expired records once a minute, in batches small enough not to hold writes up.
func (s *Server) sweep(ctx context.Context) {
	const batch = 500
	for wait := time.Minute; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		removed, err := s.options.Store.Sweep(ctx, batch)
		if err != nil && ctx.Err() == nil {
			s.options.Logger.WarnContext(ctx, "ucp: sweep expired records", "error", err)
		}
		if wait = time.Minute; removed == batch {
			wait = 10 * time.Millisecond
		}
	}
}

// Shutdown answers new calls with 503, waits for those in flight, then ends streams and
// background work. If ctx ends first, it stops the rest all the same, and returns ctx's error.
// Call it before closing the database. [Server.Run] does; with an http.Server of your own, call it
// beside that one's Shutdown, which an open SSE stream holds up until this one ends it.
func (s *Server) Shutdown(ctx context.Context) error {
	s.pipeline.Close()
	err := s.pipeline.Wait(ctx)
	s.endStreams()
	s.stopWorkers()
	s.platforms.Close()
	stopped := make(chan struct{})
	go func() {
		s.workers.Wait()
		s.outbound.Close()
		close(stopped)
	}()
	select {
	case <-stopped:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// HTTPServer returns a server for handler, which is s or a mux that s is mounted on. It has
// timeouts that fit the limits, takes TLS 1.3 at least, and its Shutdown does not wait for idle
// SSE streams, which would otherwise hold it up for ever.
func (s *Server) HTTPServer(addr string, handler http.Handler) *http.Server {
	const read = 30 * time.Second
	timeout := s.options.Limits.Timeout
	server := &http.Server{
		Addr:              addr,
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       read,
		WriteTimeout:      read + timeout + 15*time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS13},
		ErrorLog:          slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelWarn),
	}
	server.RegisterOnShutdown(func() {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		_ = s.pipeline.Wait(ctx) // Calls answer on the streams, so those end after them, or late.
		s.endStreams()
	})
	return server
}

// Run calls serve, such as server.ListenAndServe, until ctx ends. It then lets the calls in
// flight finish, and shuts both servers down. The server comes from [Server.HTTPServer].
func (s *Server) Run(ctx context.Context, server *http.Server, serve func() error) error {
	failed := make(chan error, 1)
	go func() { failed <- serve() }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.options.Limits.Timeout+10*time.Second)
	defer cancel()
	return errors.Join(err, server.Shutdown(ctx), s.Shutdown(ctx))
}
