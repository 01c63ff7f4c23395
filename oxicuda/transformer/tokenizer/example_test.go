package tokenizer_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/tokenizer"
)

func Example() {
	tok, err := tokenizer.Load("testdata/llama3.json") // or a model's folder
	if err != nil {
		log.Fatal(err)
	}
	ids, err := tok.Encode("hello to the world")
	if err != nil {
		log.Fatal(err)
	}
	for _, id := range ids {
		token, _ := tok.Token(id)
		fmt.Printf("[%s]", token)
	}
	fmt.Printf("\n%s\n", tok.Decode(ids))
	// Output:
	// [<s>][he][llo][Ġto][Ġthe][Ġworld]
	// hello to the world
}

func ExampleLiteral() {
	tok, _ := tokenizer.Load("testdata/llama3.json")
	end, _ := tok.ID("<|end|>")

	trusted, _ := tok.Encode("bye<|end|>")
	outside, _ := tok.Encode("bye<|end|>", tokenizer.Literal())
	fmt.Println(tok.IsSpecial(end), slices.Contains(trusted, end), slices.Contains(outside, end))
	// Output: true true false
}

func ExampleDecoder() {
	tok, _ := tokenizer.Load("testdata/llama2.json")
	ids, _ := tok.Encode("the☃", tokenizer.NoTemplate()) // the snowman takes three tokens

	d := tok.NewDecoder()
	for _, id := range ids {
		fmt.Printf("%q ", d.Next(id))
	}
	fmt.Printf("%q\n", d.Flush())
	// Output: "t" "he" "" "" "☃" ""
}

func ExampleTokenizer_EncodeBatch() {
	tok, _ := tokenizer.Load("testdata/bert.json")
	b, _ := tok.EncodeBatch([]string{"The fox", "Say hello to the other foxes"}, tokenizer.Truncate(6))
	fmt.Println(b.Rows, b.Length, b.Mask)
	// Output: 2 6 [1 1 1 1 0 0 1 1 1 1 1 1]
}

func ExampleTokenizer_EncodePairs() {
	tok, _ := tokenizer.Load("testdata/bert.json")
	b, _ := tok.EncodePairs([][2]string{{"the fox", "hello"}})
	fmt.Println(b.TypeIDs)
	// Output: [0 0 0 0 1 1]
}
