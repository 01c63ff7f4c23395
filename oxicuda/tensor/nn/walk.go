package nn

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

var tensorType, engineType = reflect.TypeFor[tensor.Tensor](), reflect.TypeFor[tensor.Engine]()

// part is a value in a model, and its path.
type part struct {
	name  string
	value reflect.Value
}

// parts returns each value of a type that a model holds, in the order of its fields.
func parts(model any, of reflect.Type) []part {
	w := walker{of: of, open: map[visit]bool{}}
	w.walk("", reflect.ValueOf(model))
	return w.found
}

type walker struct {
	of    reflect.Type
	open  map[visit]bool // what is being walked, so that a pointer back to it is not followed
	found []part
}

type visit struct {
	address uintptr
	typ     reflect.Type
}

func (w *walker) walk(name string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Invalid:
		return
	case reflect.Pointer, reflect.Map, reflect.Slice:
		here := visit{v.Pointer(), v.Type()}
		if w.open[here] {
			return
		}
		w.open[here] = true
		defer delete(w.open, here)
	}
	if v.Type() == w.of {
		w.found = append(w.found, part{name, v})
	} else if w.mayHold(v.Type(), nil) {
		for _, p := range children(v) {
			w.walk(strings.Trim(name+"."+p.name, "."), p.value)
		}
	}
}

// mayHold keeps the walk out of engines, optimisers, loggers, data sets and the like.
func (w *walker) mayHold(t reflect.Type, within []reflect.Type) bool {
	switch {
	case t == w.of:
		return true
	case t == tensorType || t == engineType || t.PkgPath() == tensorType.PkgPath()+"/optim" || slices.Contains(within, t):
		return false
	}
	switch within = append(within, t); t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return w.mayHold(t.Elem(), within)
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Tag.Get("nn") != "-" && w.mayHold(f.Type, within) {
				return true
			}
		}
	case reflect.Interface:
		for m := range t.Methods() {
			if slices.Contains(slices.Collect(m.Type.Outs()), reflect.PointerTo(tensorType)) {
				return true
			}
		}
		return t.NumMethod() == 0
	}
	return false
}

// children returns what v holds directly. A name is empty if it adds nothing to the path.
func children(v reflect.Value) (all []part) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return []part{{"", v.Elem()}}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			all = append(all, part{fmt.Sprint(i), v.Index(i)})
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			all = append(all, part{fmt.Sprint(key), value})
		}
		slices.SortFunc(all, func(a, b part) int { return cmp.Compare(a.name, b.name) })
	case reflect.Struct:
		for f, value := range v.Fields() {
			name := f.Tag.Get("nn")
			if name == "" && !f.Anonymous {
				name = snakeCase(f.Name)
			}
			if name != "-" {
				all = append(all, part{name, value})
			}
		}
	}
	return all
}

// snakeCase makes out_proj of OutProj, qkv_proj of QKVProj, and fc1 of FC1.
func snakeCase(name string) string {
	var b strings.Builder
	letters := []rune(name)
	for i, r := range letters {
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' && (unicode.IsLower(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}
