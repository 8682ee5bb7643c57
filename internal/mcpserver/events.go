package mcpserver

import (
	"net/http"
	"time"

	"github.com/ucpkit/ucpkit/internal/httpio"
)

const eventStream = "text/event-stream"

// writeTimeout is how long a caller may leave one event unread.
const writeTimeout = 30 * time.Second

// events is a response of server-sent events. It is not safe for concurrent use.
type events struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

// openEvents frees the response from the server's timeouts, which are meant for one exchange,
// and bounds each write instead. Where deadlines cannot be set, the server's stay in force.
func openEvents(w http.ResponseWriter) *events {
	h := w.Header()
	h.Set("Content-Type", eventStream)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Accel-Buffering", "no") // Or nginx holds events back.
	e := &events{w, http.NewResponseController(w)}
	_ = e.control.SetReadDeadline(time.Time{})
	return e
}

// send writes an event whose data is one line.
func (e *events) send(name string, data []byte) error {
	frame := httpio.NewBuffer()
	defer frame.Free()
	frame.B = append(append(append(frame.B, "event: "+name+"\ndata: "...), data...), "\n\n"...)
	return e.write(frame.B)
}

func (e *events) write(frame []byte) error {
	_ = e.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	if _, err := e.w.Write(frame); err != nil {
		return err
	}
	if err := e.control.Flush(); err != nil {
		return err
	}
	_ = e.control.SetWriteDeadline(time.Time{}) // HTTP/2 enforces it on an idle stream too.
	return nil
}
