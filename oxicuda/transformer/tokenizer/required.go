package tokenizer

import (
	"encoding/json"
	"strings"
)

// required lists, for each role and type of part, the settings that have no default.
var required = map[string]string{
	"normalizer Sequence":       "normalizers",
	"normalizer BertNormalizer": "clean_text handle_chinese_chars lowercase",
	"normalizer Strip":          "strip_left strip_right",
	"normalizer Prepend":        "prepend",
	"normalizer Replace":        "pattern content",
	"pre_tokenizer Sequence":    "pretokenizers",
	"pre_tokenizer ByteLevel":   "add_prefix_space",
	"pre_tokenizer Split":       "pattern behavior",
	"pre_tokenizer Digits":      "individual_digits",
	"post_processor Sequence":   "processors",
	"decoder Sequence":          "decoders",
	"decoder Replace":           "pattern content",
	"decoder Strip":             "content start",
	"decoder WordPiece":         "prefix cleanup",
}

// checkRequired finds a setting that is missing or null, which would otherwise be read as zero.
func checkRequired(text string) error {
	var file map[string]any
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return malformed("%v", err)
	}
	for _, role := range []string{"normalizer", "pre_tokenizer", "post_processor", "decoder"} {
		if file[role] != nil {
			if err := checkPart(role, file[role]); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkPart(role string, value any) error {
	part, _ := value.(map[string]any)
	kind, _ := part["type"].(string)
	if kind == "" {
		return malformed("a %s has no type", role)
	}
	for key := range strings.FieldsSeq(required[role+" "+kind]) {
		if part[key] == nil {
			return malformed("the %s %s has no %q", role, kind, key)
		}
		members, _ := part[key].([]any)
		for _, member := range members {
			if err := checkPart(role, member); err != nil {
				return err
			}
		}
	}
	return nil
}
