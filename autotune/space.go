package autotune

import "slices"

// Rule is one step in describing a search space: it maps the configurations so
// far to the next ones. [Vary] and [Where] make the usual two.
type Rule[C comparable] func([]C) []C

// Space applies the rules in order, starting from base alone, and returns the
// distinct configurations that result.
func Space[C comparable](base C, rules ...Rule[C]) []C {
	all := []C{base}
	for _, rule := range rules {
		all = rule(all)
	}
	seen := make(map[C]bool, len(all))
	return slices.DeleteFunc(all, func(c C) bool {
		repeated := seen[c]
		seen[c] = true
		return repeated
	})
}

// Vary tries each of the values in the field that field points to.
func Vary[C comparable, V any](field func(*C) *V, values ...V) Rule[C] {
	return func(all []C) []C {
		varied := make([]C, 0, len(all)*len(values))
		for _, c := range all {
			for _, v := range values {
				*field(&c) = v
				varied = append(varied, c)
			}
		}
		return varied
	}
}

// Where keeps the configurations that meet a constraint. Place it after the
// rules that set the fields it reads.
func Where[C comparable](allowed func(C) bool) Rule[C] {
	return func(all []C) []C {
		return slices.DeleteFunc(all, func(c C) bool { return !allowed(c) })
	}
}
