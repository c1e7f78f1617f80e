package task

import (
	"context"
	"sync"
)

// Once shares one result among the tasks that ask for it.
func Once(get func(context.Context) Item) func(context.Context) Item {
	var first sync.Once
	var item Item
	return func(ctx context.Context) Item {
		first.Do(func() { item = get(ctx) })
		return item
	}
}
