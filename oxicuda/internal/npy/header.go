package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const magic = "\x93NUMPY"

// nativeOrder is this machine's byte order, as a header spells it.
var nativeOrder = map[uint16]string{1: "<", 256: ">"}[binary.NativeEndian.Uint16([]byte{1, 0})]

// A header is a Python dictionary, but a flat one: its values are a string, a
// boolean and a tuple of integers. So nothing here nests.
var (
	entryPattern = regexp.MustCompile(`^\s*u?['"](\w+)['"]\s*:\s*(u?'[^']*'|u?"[^"]*"|\w+|\([^()]*\)|\[)\s*,?`)
	descrPattern = regexp.MustCompile(`^u?['"]([<>|=]?)(.*)['"]$`)
)

// parseHeader returns an array without its data, and whether that is in the
// other byte order.
func parseHeader(text string) (a Array, swapped bool, err error) {
	entries, err := parseEntries(text)
	if err != nil {
		return a, false, err
	}
	descr, order, shape := entries["descr"], entries["fortran_order"], entries["shape"]
	parts := descrPattern.FindStringSubmatch(descr)
	if parts == nil || (order != "True" && order != "False") || !strings.HasPrefix(shape, "(") {
		return a, false, damaged(text)
	}
	a.Type, a.Fortran = Type(parts[2]), order == "True"
	if a.Type.Size() == 0 {
		return a, false, fmt.Errorf("its element type %.20q is not supported; convert it with astype to f2, f4, f8, c8, c16 or an integer", a.Type)
	}
	a.Shape, err = parseShape(shape)
	return a, (parts[1] == "<" || parts[1] == ">") && parts[1] != nativeOrder, err
}

func parseEntries(text string) (map[string]string, error) {
	rest, opened := strings.CutPrefix(strings.TrimSpace(text), "{")
	entries := map[string]string{}
	for opened && len(entries) < 3 {
		m := entryPattern.FindStringSubmatch(rest)
		if m == nil || entries[m[1]] != "" {
			break
		}
		if m[1] == "descr" && m[2] == "[" {
			return nil, errors.New("it is a structured array; save one field of it")
		}
		entries[m[1]], rest = m[2], rest[len(m[0]):]
	}
	if !opened || strings.Trim(rest, " \t\r\n\x00") != "}" {
		return nil, damaged(text)
	}
	return entries, nil
}

func parseShape(tuple string) (Shape, error) {
	shape := Shape{}
	inner := strings.TrimSpace(tuple[1 : len(tuple)-1])
	if inner == "" {
		return shape, nil
	}
	for field := range strings.SplitSeq(strings.TrimSuffix(inner, ","), ",") {
		// Python 2 wrote long integers as 3L.
		d, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(field), "L"))
		if err != nil || d < 0 {
			return nil, fmt.Errorf("its shape has %.30q for a dimension", strings.TrimSpace(field))
		}
		shape = append(shape, d)
	}
	return shape, nil
}

func damaged(text string) error {
	return fmt.Errorf("its header is damaged: %.100q", strings.TrimSpace(text))
}

// header returns all that precedes the data in version 1, which MaxRank always
// fits. It is padded, as the format asks, so that the data are aligned.
func (a Array) header() []byte {
	byteOrder, fortran := nativeOrder, "False"
	if a.Type.Size() == 1 {
		byteOrder = "|"
	}
	if a.Fortran {
		fortran = "True"
	}
	const preamble, alignment = len(magic) + 4, 64
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': %s, 'shape': %v, }", byteOrder, a.Type, fortran, a.Shape)
	text += strings.Repeat(" ", alignment-1-(preamble+len(text))%alignment) + "\n"
	return slices.Concat([]byte(magic+"\x01\x00"), binary.LittleEndian.AppendUint16(nil, uint16(len(text))), []byte(text))
}
