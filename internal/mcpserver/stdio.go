package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ucpkit/ucpkit/internal/httpio"
	"github.com/ucpkit/ucpkit/ucp"
)

// maxRunning bounds the calls in progress on stdio. Further input waits its turn.
const maxRunning = 64

// ServeLines answers the messages on r, one to a line, on w, all as the holder of creds. Once r
// ends or ctx is done, it finishes the calls that it has and returns nil. A read of r that is
// blocked then is left to end by itself.
func (s *Server) ServeLines(ctx context.Context, r io.Reader, w io.Writer, creds ucp.Credentials) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	output, lines := &lineWriter{w: w, failed: cancel}, make(chan line)
	go readLines(ctx, bufio.NewReaderSize(r, 64<<10), s.host.Limits.Body, lines)

	var calls errgroup.Group
	calls.SetLimit(maxRunning)
	var ss session
	var next line
	for next.err == nil {
		select {
		case <-ctx.Done():
			next = line{err: io.EOF}
		case next = <-lines:
		}
		m := new(message)
		switch {
		case next.tooLong:
			m.id, m.refusal = idOf(next.data), refuse(httpio.TooLarge(s.host.Limits.Body))
		case len(trimStart(next.data)) == 0:
			continue
		default:
			s.parse(m, next.data)
		}
		answer := ss.accept(ctx, s, &exchange{call: Call{Inbound: ucp.Inbound{Credentials: creds}}, notify: output.send}, m)
		respond := func() error {
			out := httpio.NewBuffer()
			defer out.Free()
			output.send(answer(out).Body)
			return nil
		}
		if m.refusal != nil || isNotification(m.Method, m.id) || m.Method == "initialize" {
			_ = respond()
		} else {
			calls.Go(respond)
		}
	}
	_ = calls.Wait()
	if errors.Is(next.err, io.EOF) {
		return output.err
	}
	return fmt.Errorf("read a message: %w", next.err)
}

type line struct {
	// data is only the start of a line that is too long.
	data    []byte
	tooLong bool
	// err follows the last line, or comes with it.
	err error
}

func readLines(ctx context.Context, r *bufio.Reader, limit int64, lines chan<- line) {
	for {
		l := readLine(r, limit)
		select {
		case <-ctx.Done():
			return
		case lines <- l:
		}
		if l.err != nil {
			return
		}
	}
}

func readLine(r *bufio.Reader, limit int64) (l line) {
	for {
		part, err := r.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if !more {
			part = bytes.TrimRight(part, "\r\n")
		}
		if !l.tooLong {
			l.data = append(l.data, part...)
			l.tooLong = int64(len(l.data)) > limit
		}
		if !more {
			l.err = err
			return l
		}
	}
}

// lineWriter writes whole lines from many goroutines, until one fails.
type lineWriter struct {
	w      io.Writer
	failed func()

	mu  sync.Mutex
	err error
}

func (l *lineWriter) send(message []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(message) == 0 || l.err != nil {
		return
	}
	if _, err := l.w.Write(append(message, '\n')); err != nil {
		l.err = fmt.Errorf("write a message: %w", err)
		l.failed()
	}
}
