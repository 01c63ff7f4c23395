package transformer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer"
)

// The model here is tiny, and knows four sentences by heart.
func Example() {
	ctx := context.Background()
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	model, err := transformer.Load(ctx, gpu, "testdata/reciter")
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	for token, err := range model.Generate(ctx, transformer.Request{Prompt: "In Japan", Stop: []string{","}}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%q ", token.Text)
	}
	// Output: " a" " cat" " is" " " "" "" "猫" ""
}

func ExampleModel_Complete() {
	ctx := context.Background()
	gpu, err := driver.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Close()
	model, err := transformer.Load(ctx, gpu, "testdata/reciter", transformer.CacheTokens(1024), transformer.MaxBatch(8))
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	request, err := model.Suggested()
	if err != nil {
		log.Fatal(err)
	}
	request.Prompt, request.MaxTokens = "One two", 3
	c, err := model.Complete(ctx, request)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q: %d tokens after %d, %v\n", c.Text, c.Counts.Generated, c.Counts.Prompt, c.Reason)
	// Output: " three four five": 3 tokens after 3, token limit
}
