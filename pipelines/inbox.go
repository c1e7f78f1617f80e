package pipelines

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-run/sluice/internal/task"
)

// inbox merges all of a task's inputs into one bounded queue. A task never
// waits on one input while another is full, so no shape of graph can deadlock.
type inbox struct {
	messages chan message
	inputs   []*input
	// backlog has the messages that arrived before the task could start.
	backlog []message
	// open lists the clusters that were seen and have not ended, oldest first.
	open  []*task.ClusterEnd
	seen  map[string]*task.ClusterEnd
	ended map[string]bool
}

// input is the receiving end of one edge.
type input struct {
	edge
	consumer *run
	finished bool
	ended    map[string]bool
}

// message is an event on its way, or says that its input has finished. One that has a Request also has its Result.
type message struct {
	task.Event
	input    *input
	finished bool
}

func newInbox(jobs int) *inbox {
	return &inbox{messages: make(chan message, 4*jobs), seen: map[string]*task.ClusterEnd{}, ended: map[string]bool{}}
}

func (b *inbox) connect(consumer *run, e edge) *input {
	in := &input{edge: e, consumer: consumer, ended: map[string]bool{}}
	b.inputs = append(b.inputs, in)
	return in
}

// awaitPrerequisites waits for the inputs that don't stream. Meanwhile it moves messages to the backlog,
// since a prerequisite may be waiting for a task that is blocked on this queue.
func (b *inbox) awaitPrerequisites(ctx context.Context) error {
	for slices.ContainsFunc(b.inputs, func(in *input) bool { return !in.streams && !in.finished }) {
		select {
		case m := <-b.messages:
			if m.input.streams {
				b.backlog = append(b.backlog, m)
			} else {
				m.input.finished = true
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return context.Cause(ctx)
}

func (b *inbox) receive(ctx context.Context, handle func(task.Event) error) error {
	for slices.ContainsFunc(b.inputs, func(in *input) bool { return !in.finished }) {
		m, err := b.next(ctx)
		if err != nil {
			return err
		}
		switch {
		case m.Result != nil:
			// Tasks that wait for a whole cluster have already acted on it. Only a hold can safely come late.
			if cluster := b.cluster(m.Result.App.Cluster.Name); b.ended[cluster.Name] && !m.Result.Held {
				return fmt.Errorf("the Application %s came after the end of its cluster, %s", m.Result.App.Name, cluster.Name)
			}
			// Each consumer gets its own copy.
			if m.input.takesRequests {
				err = handle(task.Event{Request: new(*m.Request), Input: m.input.setting})
			} else if m.Request == nil || !m.Request.Unselected {
				err = handle(task.Event{Result: new(*m.Result), Input: m.input.setting})
			}
		case m.End != nil:
			cluster := b.cluster(m.End.Name)
			cluster.Unreadable = cluster.Unreadable || m.End.Unreadable
			m.input.ended[cluster.Name] = true
			err = b.endClusters(handle)
		default:
			m.input.finished = true
			err = b.endClusters(handle)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *inbox) next(ctx context.Context) (m message, err error) {
	if len(b.backlog) > 0 {
		m, b.backlog[0] = b.backlog[0], message{}
		b.backlog = b.backlog[1:]
	} else {
		select {
		case m = <-b.messages:
		case <-ctx.Done():
		}
	}
	return m, context.Cause(ctx)
}

func (b *inbox) cluster(name string) *task.ClusterEnd {
	if b.seen[name] == nil {
		b.seen[name] = &task.ClusterEnd{Name: name}
		b.open = append(b.open, b.seen[name])
	}
	return b.seen[name]
}

// endClusters passes on the end of each cluster that no input can add to.
func (b *inbox) endClusters(handle func(task.Event) error) error {
	var stillOpen []*task.ClusterEnd
	for _, cluster := range b.open {
		if slices.ContainsFunc(b.inputs, func(in *input) bool { return !in.finished && !in.ended[cluster.Name] }) {
			stillOpen = append(stillOpen, cluster)
			continue
		}
		b.ended[cluster.Name] = true
		if err := handle(task.Event{End: cluster}); err != nil {
			return err
		}
	}
	b.open = stillOpen
	return nil
}
