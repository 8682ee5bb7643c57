package httpio

import (
	"net/http"
	"strconv"
	"time"

	"github.com/ucpkit/ucpkit/ucp"
)

// Write sends body with the status and headers of reply, and signs it if reply asks for that.
// An empty body gets no Content-Type.
func Write(w http.ResponseWriter, reply *ucp.Reply, body []byte) {
	// One array holds the values of the usual headers, in place of one allocation each.
	h, values := w.Header(), [...]string{"application/json", "no-store", strconv.Itoa(len(body)), reply.RequestID}
	if len(body) > 0 {
		h["Content-Type"] = values[0:1:1]
	}
	h["Cache-Control"], h["Content-Length"] = values[1:2:2], values[2:3:3]
	if reply.RequestID != "" {
		h["Request-Id"] = values[3:4:4]
	}
	if reply.Challenge != "" {
		h.Set("WWW-Authenticate", reply.Challenge)
	}
	if seconds := RetryAfter(reply.Err); seconds > 0 {
		h.Set("Retry-After", strconv.FormatInt(seconds, 10))
	}
	if reply.Sign != nil {
		reply.Sign(h, reply.Status, body)
	}
	w.WriteHeader(reply.Status)
	_, _ = w.Write(body) // It fails only when the caller has gone.
}

// RetryAfter returns the whole seconds that fault asks a caller to wait, or 0. It may be nil.
func RetryAfter(fault *ucp.Error) int64 {
	if fault == nil {
		return 0
	}
	return int64((fault.RetryAfter + time.Second - 1) / time.Second)
}

// Fault returns the reply to a request that is refused before it reaches the pipeline.
func Fault(fault *ucp.Error) ucp.Reply {
	body, _ := ucp.Marshal(fault) // It holds only strings.
	return ucp.Reply{Status: fault.HTTPStatus(), Body: body, Err: fault}
}

// WriteError sends fault as JSON, with its status.
func WriteError(w http.ResponseWriter, fault *ucp.Error) {
	reply := Fault(fault)
	Write(w, &reply, reply.Body)
}

// WrongMethod sets the Allow header, and returns the fault to send with it.
func WrongMethod(w http.ResponseWriter, allow string) *ucp.Error {
	w.Header().Set("Allow", allow)
	return &ucp.Error{Code: ucp.CodeMethodNotAllowed, Content: "This path does not take that HTTP method. It takes " + allow + "."}
}
