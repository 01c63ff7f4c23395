package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/driver"
)

func newTune() *cobra.Command {
	var list, verbose bool
	cmd := &cobra.Command{
		Use:   "tune [PREFIX...]",
		Short: "Tune the libraries for this GPU, and store the choices",
		Long: "Tune the libraries for this GPU, and store the choices. With a PREFIX, tune only the problems\n" +
			"whose names start with it. Each choice is stored as it is made, so stopping loses little.",
		RunE: func(cmd *cobra.Command, prefixes []string) error {
			return onDevice(cmd, func(s *driver.Stream) error {
				problems, err := selectProblems(autotune.Problems(s.Context()), prefixes)
				if err != nil {
					return err
				}
				if list {
					return listProblems(cmd, problems)
				}
				return tuneProblems(cmd, s, problems, verbose)
			})
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "only list the problems")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "print every candidate, not only the winner")
	return cmd
}

func selectProblems(all []autotune.Problem, prefixes []string) ([]autotune.Problem, error) {
	if len(prefixes) == 0 {
		return all, nil
	}
	for _, prefix := range prefixes {
		if !slices.ContainsFunc(all, func(p autotune.Problem) bool { return strings.HasPrefix(p.Name, prefix) }) {
			return nil, fmt.Errorf("no problem's name starts with %q; `oxicuda tune --list` lists them", prefix)
		}
	}
	return slices.DeleteFunc(all, func(p autotune.Problem) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(p.Name, prefix) })
	}), nil
}

func listProblems(cmd *cobra.Command, problems []autotune.Problem) error {
	for _, p := range problems {
		if err := printf(cmd, "%s\n", p.Name); err != nil {
			return err
		}
	}
	return nil
}

func tuneProblems(cmd *cobra.Command, s *driver.Stream, problems []autotune.Problem, verbose bool) error {
	dir, err := autotune.Dir()
	if err != nil {
		return err
	}
	var failures []error
	for i, p := range problems {
		progress, done := showProgress(cmd, fmt.Sprintf("[%d/%d] %s", i+1, len(problems), p.Name))
		report, err := p.Tune(cmd.Context(), s, progress)
		done()
		if err != nil {
			// The rest may well succeed, as when this one is too large for the GPU.
			if failures = append(failures, fmt.Errorf("%s: %w", p.Name, err)); s.Err() != nil {
				break
			}
			continue
		}
		if report.SaveErr != nil {
			return report.SaveErr
		}
		summary := summarize(report)
		if verbose {
			summary = report.String()
		}
		if err := printf(cmd, "%s: %s\n", p.Name, summary); err != nil {
			return err
		}
	}
	if len(failures) == 0 {
		cmd.PrintErrln("the choices are stored in", dir)
	}
	return errors.Join(failures...)
}

// summarize gives the winner, and does not hide that a candidate was wrong.
func summarize(r *autotune.Report) string {
	best := r.Results[r.Best]
	lines := []string{fmt.Sprintf("%s takes %v, the best of %d", best.Config, best.Time, len(r.Results))}
	for _, result := range r.Results {
		if errors.Is(result.Err, autotune.ErrWrongResult) {
			lines = append(lines, fmt.Sprintf("  rejected %s: %v", result.Config, result.Err))
		}
	}
	return strings.Join(lines, "\n")
}

// showProgress reports tuning on standard error: as a percentage that done
// erases on a terminal, and otherwise as one line.
func showProgress(cmd *cobra.Command, label string) (option autotune.Option, done func()) {
	if info, err := os.Stderr.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		cmd.PrintErrln(label)
		return autotune.WithProgress(nil), func() {}
	}
	show := func(p autotune.Progress) { cmd.PrintErrf("\r%s %3d%%", label, 100*p.Done/p.Total) }
	show(autotune.Progress{Total: 1})
	return autotune.WithProgress(show), func() { cmd.PrintErrf("\r%*s\r", len(label+" 100%"), "") }
}
