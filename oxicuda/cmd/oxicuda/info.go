package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/driver"
)

// survey is what info finds, in the layout of its JSON.
type survey struct {
	Format      int              `json:"format"`
	Selected    string           `json:"selected"`
	Devices     []deviceSurvey   `json:"devices"`
	Unavailable []missingBackend `json:"unavailable"`
	TuningDir   string           `json:"tuning_dir"`
}

type deviceSurvey struct {
	Name       string   `json:"name"`
	Model      string   `json:"model"`
	Driver     string   `json:"driver"`
	Arch       string   `json:"arch"`
	Software   bool     `json:"software"`
	Processors int      `json:"processors"`
	Memory     int64    `json:"memory_bytes"`
	Features   []string `json:"features"`
	OK         bool     `json:"ok"`
	Error      string   `json:"error,omitempty"`
}

type missingBackend struct {
	Backend string   `json:"backend"`
	Tried   []string `json:"tried"`
	Cure    string   `json:"cure"`
}

func newInfo() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "info",
		Short: "List drivers and devices, run a kernel on each, and say how to fix what is missing",
		Args:  withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, failure := takeSurvey(cmd)
			text := found.String()
			if asJSON {
				data, err := json.MarshalIndent(found, "", "  ")
				if err != nil {
					return err
				}
				text = string(data) + "\n"
			}
			return cmp.Or(printf(cmd, "%s", text), failure)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// takeSurvey looks at everything, whatever fails. Its error is that of the
// selected device, on which every other subcommand would fail too.
func takeSurvey(cmd *cobra.Command) (survey, error) {
	found := survey{Format: 1, Devices: []deviceSurvey{}, Unavailable: []missingBackend{}}
	found.TuningDir, _ = autotune.Dir() // empty if there is none
	devices, unavailable := driver.Devices()
	for _, u := range unavailable {
		found.Unavailable = append(found.Unavailable, missingBackend(u))
	}

	failure := onDevice(cmd, func(s *driver.Stream) error {
		selected := s.Context().Device()
		found.Selected = selected.Name
		// A capped device is not among those listed.
		if !slices.ContainsFunc(devices, func(d driver.Device) bool { return d.Name == selected.Name }) {
			devices = append(devices, selected)
		}
		return checkSaxpy(s)
	})
	for _, d := range devices {
		err := failure
		if d.Name != found.Selected {
			err = withDevice(d.Name, checkSaxpy)
		}
		entry := deviceSurvey{
			Name: d.Name, Model: d.Model, Driver: d.Driver, Arch: d.Arch, Software: d.Software,
			Processors: d.Processors, Memory: d.Memory, Features: d.Features.Names(), OK: err == nil,
		}
		if err != nil {
			entry.Error = err.Error()
		}
		found.Devices = append(found.Devices, entry)
	}
	return found, failure
}

func (s survey) String() string {
	var text strings.Builder
	field := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "  %-9s %s\n", name, strings.ReplaceAll(value, "\n", "\n"+strings.Repeat(" ", 12)))
		}
	}
	for _, d := range s.Devices {
		mark := ""
		if d.Software {
			mark = " [software]"
		}
		fmt.Fprintf(&text, "%s: %s%s\n", d.Name, d.Model, mark)
		field("driver", d.Driver)
		field("hardware", fmt.Sprintf("%s, %d processors, %.1f GiB", d.Arch, d.Processors, float64(d.Memory)/(1<<30)))
		field("features", strings.Join(d.Features, ", "))
		if d.OK {
			field("kernel", "ok")
		} else {
			field("kernel", "FAILED: "+d.Error)
		}
	}
	for _, u := range s.Unavailable {
		fmt.Fprintf(&text, "%s: no devices\n", u.Backend)
		field("tried", strings.Join(u.Tried, "\n"))
		field("fix", u.Cure)
	}
	fmt.Fprintln(&text, "tuning store:", cmp.Or(s.TuningDir, "none; set OXICUDA_TUNING_DIR"))
	return text.String()
}
