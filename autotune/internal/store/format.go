package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

const (
	// format numbers the file's layout. Every layout is a JSON object with a
	// member "format", so that any release can tell which it has met.
	format = 1
	// maxSize bounds a file in bytes. Saving drops the oldest choices to stay within it.
	maxSize = 1 << 20
)

// ErrForeign marks a file that a later release may need, and so is never replaced.
var ErrForeign = errors.New("it was left alone: upgrade OxiCUDA, remove the file, or set " + dirVariable)

// Device is all that a choice depends on besides its key.
type Device struct {
	Model    string `json:"model"`
	Driver   string `json:"driver"`
	Arch     string `json:"arch"`
	Features uint64 `json:"features"`
}

// Choice is the configuration chosen for one key of one operation.
type Choice struct {
	Op      string          `json:"op"`
	Version int             `json:"version"`
	Key     json.RawMessage `json:"key"`
	Config  json.RawMessage `json:"config"`
}

// with returns a copy of choices in which c comes last, replacing any for its key.
func with(choices []Choice, c Choice) []Choice {
	return append(slices.DeleteFunc(slices.Clone(choices), func(old Choice) bool {
		return old.Op == c.Op && old.Version == c.Version && bytes.Equal(old.Key, c.Key)
	}), c)
}

// decode returns a file's choices for a device, oldest first. A damaged file,
// or another device's, has none; the only error is ErrForeign.
func decode(data []byte, device Device) ([]Choice, error) {
	if len(data) > maxSize {
		return nil, fmt.Errorf("the file is over %d bytes, so %w", maxSize, ErrForeign)
	}
	var file struct {
		Format  float64  `json:"format"`
		Device  Device   `json:"device"`
		Choices []Choice `json:"choices"`
	}
	// Unmarshal fills in Format even if other members have changed their types.
	intact := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &file) == nil
	if file.Format > format {
		return nil, fmt.Errorf("the file has format %v, newer than %d, so %w", file.Format, format, ErrForeign)
	}
	if !intact || file.Format != format || file.Device != device {
		return nil, nil
	}
	var choices []Choice
	for _, c := range file.Choices {
		var key, config bytes.Buffer
		if json.Compact(&key, c.Key) == nil && json.Compact(&config, c.Config) == nil {
			choices = append(choices, Choice{c.Op, c.Version, key.Bytes(), config.Bytes()})
		}
	}
	return choices, nil
}

// encode writes the newest choices that fit, one to a line.
func encode(device Device, choices []Choice) ([]byte, error) {
	const separator, tail = ",\n", "\n]}\n"
	id, err := json.Marshal(device)
	if err != nil {
		return nil, err
	}
	head := fmt.Appendf(nil, "{\"format\":%d,\"device\":%s,\"choices\":[\n", format, id)
	room := maxSize - len(head) - len(tail)
	var lines [][]byte
	for _, c := range slices.Backward(choices) {
		line, err := json.Marshal(c)
		if err != nil {
			return nil, err
		}
		if room -= len(line) + len(separator); room < 0 {
			if len(lines) == 0 {
				return nil, fmt.Errorf("the choice alone is over the store's limit of %d bytes", maxSize)
			}
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return slices.Concat(head, bytes.Join(lines, []byte(separator)), []byte(tail)), nil
}
