package distributed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/oxicuda/collective"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// Backward is [tensor.Tensor.Backward], after which each parameter's gradient is the mean of all
// the ranks'. Buckets of gradients are sent while the pass computes the rest.
//
// To accumulate over several batches, use the tensor's own Backward for all but the last. With a nil
// loss it only averages the gradients that there are. A rank without one for a parameter counts
// as zero; if no rank has one, the parameter still has none, and optimisers leave it alone.
//
// An error also fails the engine's scope, so that no optimiser steps.
func (r *Replica) Backward(loss *tensor.Tensor) error {
	err := r.do("Replica.Backward", func() error {
		return r.e.Scope(func() error { return r.backward(loss) })
	})
	if err != nil && r != nil {
		r.e.Fail(err)
	}
	return err
}

func (r *Replica) backward(loss *tensor.Tensor) error {
	if err := r.e.Err(); err != nil {
		return err
	}
	for _, name := range r.constants {
		if r.model[name].RequiresGrad() {
			return nd.Invalid("%s required no gradient when the model was replicated, and does now; call Replicate again", name)
		}
	}
	if r.buckets == nil {
		if err := r.learnOrder(loss); err != nil {
			return err
		}
		loss = nil
	}
	if err := r.reduce(loss); err != nil {
		return err
	}
	return r.adoptUnused()
}

// watch runs the backward pass, if there is one, and calls f with the number of each parameter that it finishes.
func (r *Replica) watch(loss *tensor.Tensor, f func(i int) error) error {
	if loss == nil {
		return nil
	}
	for i, p := range r.parameters {
		if p.value.RequiresGrad() { // it may have been frozen since
			remove, err := p.value.OnGrad(func() error { return f(i) })
			if err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
			defer remove()
		}
	}
	return loss.Backward()
}

// learnOrder runs the first backward pass, and makes buckets in the order in which rank 0's
// finished the gradients. Those that it did not reach come last, where they hold up no others.
func (r *Replica) learnOrder(loss *tensor.Tensor) error {
	var mine, plan struct {
		Bytes   int
		Order   []int   // of the parameters
		Strides [][]int // of each, since the ranks' buckets must have one layout
	}
	mine.Bytes = r.bucketBytes
	reached := make([]bool, len(r.parameters))
	note := func(i int) error {
		if !reached[i] {
			mine.Order, mine.Strides, reached[i] = append(mine.Order, i), append(mine.Strides, r.parameters[i].value.Strides()), true
		}
		return nil
	}
	err := r.watch(loss, note)
	for i := range r.parameters {
		err = cmp.Or(err, note(i))
	}
	if r.c.Rank() == 0 {
		plan = mine
	}
	if err != nil {
		return err
	} else if err := r.share(&plan, 0); err != nil {
		return err
	}
	order := make([]*parameter, len(plan.Order))
	for turn, i := range plan.Order {
		order[turn] = r.parameters[i]
		order[turn].strides = plan.Strides[turn]
	}
	r.buckets = partition(order, plan.Bytes)
	for _, b := range r.buckets {
		if err := b.allocate(r.e); err != nil {
			return err
		}
	}
	return nil
}

// reduce runs the backward pass, and averages each bucket once it and all before it are full.
// A collective may block, so another goroutine makes those calls.
func (r *Replica) reduce(loss *tensor.Tensor) (err error) {
	for _, b := range r.buckets {
		b.pending = len(b.members)
		for _, p := range b.members {
			p.done = false
		}
	}
	full, unsent := make(chan *bucket, len(r.buckets)), r.buckets
	var sender sync.WaitGroup
	sender.Go(func() {
		for b := range full {
			if err := b.send(r.peers); err != nil {
				r.c.Abort(err)
				return
			}
		}
	})
	defer func() {
		if len(unsent) > 0 { // the sender may be waiting for a rank that is slow
			r.c.Abort(cmp.Or(err, errPanicked))
		}
		close(full)
		sender.Wait()
		err = cmp.Or(err, r.c.Err())
	}()

	finish := func(i int) error {
		p := r.parameters[i]
		if p.done {
			return nd.Invalid("another backward pass reached %s during this one; let it end first", p.name)
		} else if err := cmp.Or(r.c.Err(), p.settle()); err != nil {
			return err
		}
		p.done = true
		for p.bucket.pending--; len(unsent) > 0 && unsent[0].pending == 0; unsent = unsent[1:] {
			if err := r.e.Stream().Record(unsent[0].ready); err != nil {
				return err
			}
			full <- unsent[0]
		}
		return nil
	}
	err = r.watch(loss, finish)
	for i, p := range r.parameters {
		if err == nil && !p.done {
			err = finish(i)
		}
	}
	return err
}

// adoptUnused gives the mean to each parameter that has a gradient only on other ranks.
// All ranks are counted, but only one that lacks a gradient waits for the answer.
func (r *Replica) adoptUnused() error {
	users := make([]int32, len(r.parameters))
	for i, p := range r.parameters {
		if p.value.Grad() != nil {
			users[i] = 1
		}
	}
	if err := r.users.CopyFrom(r.s, users); err != nil {
		return err
	} else if err := collective.AllReduce(r.s, r.c, r.users, r.users, collective.Sum); err != nil || !slices.Contains(users, 0) {
		return err
	} else if err := r.c.Wait(context.Background(), r.s); err != nil {
		return err
	}
	err := r.users.CopyTo(r.s, users)
	for i, p := range r.parameters {
		if err == nil && users[i] > 0 && p.value.Grad() == nil {
			err = p.seat()
		}
	}
	return err
}
