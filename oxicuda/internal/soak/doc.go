// Package soak is a test in which 200 goroutines mix the libraries over a few streams,
// among failed allocations and cancellations. $OXICUDA_SOAK is how long it lasts, such as
// "3m". By default each goroutine makes one trial. A second test has the libraries run out of
// memory partway through a call.
package soak
