package rows

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/oxicuda/profile"
)

// profile logs the device's time in each kernel that run enqueues.
func (e *env) profile(run func() error) error {
	p, err := profile.Start(e.gpu)
	if err != nil {
		return err
	}
	failed := run()
	report, err := p.Stop()
	if err := cmp.Or(failed, err); err != nil {
		return err
	}
	e.logf("%v\n", report)
	return nil
}
