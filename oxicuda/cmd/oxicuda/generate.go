package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer"
)

var precisions = map[string]transformer.Type{"": 0, "f32": transformer.Float32, "f16": transformer.Float16, "bf16": transformer.BFloat16}

func newGenerate() *cobra.Command {
	var (
		given             transformer.Request
		precision, draft  string
		bits, draftTokens int
	)
	cmd := &cobra.Command{
		Use:   "generate DIR --prompt TEXT",
		Short: "Continue a text with a language model",
		Long: "Continue a text with the language model in a Hugging Face folder, and print the prompt and\n" +
			"what follows. Settings that are not given come from the folder's generation_config.json.",
		Args: withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, known := precisions[precision]
			if !known {
				return usageError(cmd, fmt.Errorf("--dtype is %q; give f32, f16 or bf16", precision))
			}
			if !cmd.Flags().Changed("prompt") {
				return usageError(cmd, errors.New("say what to continue, with --prompt"))
			}
			if cmd.Flags().Changed("max-tokens") && given.MaxTokens < 1 {
				return usageError(cmd, fmt.Errorf("-n is %d; give at least 1", given.MaxTokens))
			}
			options := []transformer.Option{transformer.MaxBatch(1), transformer.Precision(t), transformer.Quantize(bits)}
			if draft != "" {
				options = append(options, transformer.Draft(draft, draftTokens))
			}
			return onDevice(cmd, func(s *driver.Stream) error {
				show, erase := showPercentage(cmd, "loading "+args[0])
				model, err := transformer.Load(cmd.Context(), s.Context(), args[0], append(options, transformer.Progress(show))...)
				if erase(); err != nil {
					return err
				}
				defer model.Close()
				if model.Tokenizer() == nil {
					return fmt.Errorf("%s has no tokenizer.json; download it too", args[0])
				}
				return generate(cmd, model, withSuggestions(cmd, model, given))
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&given.Prompt, "prompt", "", "the text to continue")
	flags.IntVarP(&given.MaxTokens, "max-tokens", "n", 0, "the most tokens to generate")
	flags.Float64Var(&given.Temperature, "temperature", 0, "divides the logits; 0 takes the likeliest token")
	flags.IntVar(&given.TopK, "top-k", 0, "sample from this many of the likeliest tokens; 0 is all")
	flags.Float64Var(&given.TopP, "top-p", 0, "sample from the likeliest tokens that have this much probability; 1 is all")
	flags.Float64Var(&given.RepetitionPenalty, "repetition-penalty", 0, "above 1, makes tokens that are in the text less likely")
	flags.Uint64Var(&given.Seed, "seed", 0, "decides the random choices (default a random one)")
	flags.StringArrayVar(&given.Stop, "stop", nil, "stop before this string; may be repeated")
	flags.StringVar(&precision, "dtype", "", "compute in f32, f16 or bf16 (default the checkpoint's type)")
	flags.IntVar(&bits, "quantize", 0, "round the weights to 8 or 4 bits")
	flags.StringVar(&draft, "draft", "", "the folder of a smaller model, for speculative decoding")
	flags.IntVar(&draftTokens, "draft-tokens", 4, "how many tokens the draft model proposes at once")
	return cmd
}

// withSuggestions takes from the model's folder each setting that has no flag.
func withSuggestions(cmd *cobra.Command, model *transformer.Model, r transformer.Request) transformer.Request {
	suggested, err := model.Suggested()
	if err != nil {
		cmd.PrintErrln("warning:", err)
	}
	for flag, take := range map[string]func(){
		"max-tokens":         func() { r.MaxTokens = suggested.MaxTokens },
		"temperature":        func() { r.Temperature = suggested.Temperature },
		"top-k":              func() { r.TopK = suggested.TopK },
		"top-p":              func() { r.TopP = suggested.TopP },
		"repetition-penalty": func() { r.RepetitionPenalty = suggested.RepetitionPenalty },
		"stop":               func() { r.Stop = suggested.Stop },
		"seed":               func() { r.Seed = uint64(rand.Uint32()) },
	} {
		if !cmd.Flags().Changed(flag) {
			take()
		}
	}
	if r.Temperature > 0 {
		cmd.PrintErrln("seed:", r.Seed)
	} else if (cmd.Flags().Changed("top-k") || cmd.Flags().Changed("top-p")) && !cmd.Flags().Changed("temperature") {
		cmd.PrintErrln("warning: --top-k and --top-p do nothing without a --temperature")
	}
	return r
}

func generate(cmd *cobra.Command, model *transformer.Model, r transformer.Request) error {
	var last transformer.Token
	var first time.Time
	start := time.Now()
	for token, err := range model.Generate(cmd.Context(), r) {
		if err != nil && first.IsZero() {
			return err
		} else if err != nil {
			return cmp.Or(err, printf(cmd, "\n"))
		}
		if last = token; first.IsZero() {
			first, token.Text = time.Now(), r.Prompt+token.Text
		}
		if err := printf(cmd, "%s", token.Text); err != nil {
			return err
		}
	}
	rate, counts := "", last.Counts
	if counts.Generated > 1 {
		rate = fmt.Sprintf(", %.1f tokens per second", float64(counts.Generated-1)/time.Since(first).Seconds())
	}
	if err := printf(cmd, "\n"); err != nil {
		return err
	}
	cmd.PrintErrf("prompt tokens: %d, in %.2f s; generated: %d%s; ended by: %v\n", counts.Prompt, first.Sub(start).Seconds(), counts.Generated, rate, last.Reason)
	return nil
}
