package sqlstore

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"

	"github.com/ucpkit/ucpkit/store"
)

// A group stops growing at either limit. A call that exceeds one by itself goes alone.
const (
	groupRows  = 512
	groupBytes = 4 << 20
)

// call is one caller's part in a group: a Get, a Commit or a task.
type call struct {
	record store.Record                // of a Get: its key, then its result
	writes []store.Write               // of a Commit
	task   func(context.Context) error // shares its turn with nobody

	err  error
	done chan struct{}
	left atomic.Bool // the caller has stopped waiting

	// Guarded by the lane's mutex.
	place *list.Element
	group *group
}

func (c *call) finish(err error) {
	c.err = err
	close(c.done)
}

// group is the calls that are served together. Its work is cancelled when the last caller leaves.
type group struct {
	calls   []*call
	waiting int
	cancel  context.CancelFunc
}

// lane serves calls in order of arrival, a group at a time: those that arrive while one group
// is at the database form the next. The caller that finds the lane idle starts a goroutine, which
// ends with the queue. It does not do the work itself, for then it could neither leave when its
// context ends nor let the others go on.
type lane struct {
	// serve finishes each of the calls.
	serve func(context.Context, []*call)

	mu      sync.Mutex
	queue   list.List
	running bool
}

// do waits until c is finished or ctx ends. After an error the caller must not read c.
func (l *lane) do(ctx context.Context, c *call) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.done = make(chan struct{})
	l.mu.Lock()
	c.place = l.queue.PushBack(c)
	if !l.running {
		l.running = true
		go l.drain()
	}
	l.mu.Unlock()
	defer l.leave(c)
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// alone runs task in a turn of its own. After an error the task may still be running.
func (l *lane) alone(ctx context.Context, task func(context.Context) error) error {
	return l.do(ctx, &call{task: task})
}

func (l *lane) leave(c *call) {
	c.left.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	if c.group == nil {
		l.queue.Remove(c.place)
	} else if c.group.waiting--; c.group.waiting == 0 {
		c.group.cancel()
	}
}

func (l *lane) drain() {
	for {
		ctx, cancel := context.WithCancel(context.Background())
		g := &group{cancel: cancel}
		if !l.fill(g) {
			cancel()
			return
		}
		if first := g.calls[0]; first.task != nil {
			first.finish(first.task(ctx))
		} else {
			l.serve(ctx, g.calls)
		}
	}
}

// fill moves the head of the queue into g. If there is nothing to move, the lane falls idle.
func (l *lane) fill(g *group) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for rows, bytes := 0, 0; l.queue.Len() > 0; {
		c := l.queue.Front().Value.(*call)
		rows += max(1, len(c.writes))
		for i := range c.writes {
			bytes += len(c.writes[i].Value)
		}
		if len(g.calls) > 0 && (c.task != nil || g.calls[0].task != nil || rows > groupRows || bytes > groupBytes) {
			break
		}
		l.queue.Remove(c.place)
		c.group, g.calls = g, append(g.calls, c)
	}
	g.waiting = len(g.calls)
	l.running = g.waiting > 0
	return l.running
}
