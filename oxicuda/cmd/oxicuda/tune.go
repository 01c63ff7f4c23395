package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/driver"
)

func newTune() *cobra.Command {
	var list, verbose bool
	var strategy, exportTo, importFrom string
	var budget time.Duration
	cmd := &cobra.Command{
		Use:   "tune [PREFIX...]",
		Short: "Tune the libraries for this GPU, and store the choices",
		Long: "Tune the libraries for this GPU, and store the choices. With a PREFIX, tune only the problems\n" +
			"whose names start with it. Each choice is stored as it is made, so stopping loses little.",
		RunE: func(cmd *cobra.Command, prefixes []string) error {
			search, known := strategies[strategy]
			switch {
			case !known:
				return usageError(cmd, fmt.Errorf("there is no strategy %q; use exhaustive, early or model", strategy))
			case budget < 0:
				return usageError(cmd, fmt.Errorf("the budget of %v is negative", budget))
			case (cmd.Flags().Changed("export") || cmd.Flags().Changed("import")) && (len(prefixes) > 0 || exportTo+importFrom == ""):
				return usageError(cmd, errors.New("--export and --import take a file, tune nothing, and cover every problem"))
			}
			return onDevice(cmd, func(s *driver.Stream) error {
				switch {
				case exportTo != "":
					return exportChoices(cmd, s.Context(), exportTo)
				case importFrom != "":
					return importChoices(cmd, s.Context(), importFrom)
				}
				problems, err := selectProblems(autotune.Problems(s.Context()), prefixes)
				if err != nil {
					return err
				}
				if list {
					return listProblems(cmd, problems)
				}
				return tuneProblems(cmd, s, problems, verbose, autotune.WithStrategy(search), autotune.WithBudget(budget))
			})
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "only list the problems")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "print every candidate, not only the winner")
	cmd.Flags().StringVar(&strategy, "strategy", "exhaustive", "which candidates to try: exhaustive, early (stop early) or model (follow a model)")
	cmd.Flags().DurationVar(&budget, "budget", 0, "about how long to spend on each problem, as in 5s")
	cmd.Flags().StringVar(&exportTo, "export", "", "only write the stored choices to `FILE`, or - for standard output")
	cmd.Flags().StringVar(&importFrom, "import", "", "only store the choices exported to `FILE`, or - for standard input")
	for _, other := range []string{"list", "strategy", "budget"} {
		cmd.MarkFlagsMutuallyExclusive("export", "import", other)
	}
	return cmd
}

var strategies = map[string]autotune.Strategy{
	"exhaustive": autotune.Exhaustive, "early": autotune.EarlyStopping, "model": autotune.ModelGuided,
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

func tuneProblems(cmd *cobra.Command, s *driver.Stream, problems []autotune.Problem, verbose bool, opts ...autotune.Option) error {
	dir, err := autotune.Dir()
	if err != nil {
		return err
	}
	var failures []error
	for i, p := range problems {
		progress, done := showProgress(cmd, fmt.Sprintf("[%d/%d] %s", i+1, len(problems), p.Name))
		report, err := p.Tune(cmd.Context(), s, append(opts, progress)...)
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
	tried := slices.DeleteFunc(slices.Clone(r.Results), func(r autotune.Result) bool { return errors.Is(r.Err, autotune.ErrSkipped) })
	lines := []string{fmt.Sprintf("%s takes %v, the best of %d", best.Config, best.Time, len(tried))}
	for _, result := range r.Results {
		if errors.Is(result.Err, autotune.ErrWrongResult) {
			lines = append(lines, fmt.Sprintf("  rejected %s: %v", result.Config, result.Err))
		}
	}
	return strings.Join(lines, "\n")
}

// showProgress is showPercentage for tuning.
func showProgress(cmd *cobra.Command, label string) (option autotune.Option, done func()) {
	show, done := showPercentage(cmd, label)
	return autotune.WithProgress(func(p autotune.Progress) { show(int64(p.Done), int64(p.Total)) }), done
}
