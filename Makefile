# Nothing here needs a C compiler, and that is checked by never allowing one.
export CGO_ENABLED := 0

.DEFAULT_GOAL := help
.PHONY: help demo test tools lint generate tidy gpu-bundle dist tag

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-11s %s\n", $$1, $$2 }' Makefile

demo: ## Tune, run and check a matrix product, on a GPU or else the emulator
	go run ./oxicuda/cmd/oxicuda demo

test: ## Test every module on OXICUDA_DEVICE (default: the emulator)
	go test -tags full work

tools: ## Install ptxas, the CUDA headers and the linter into .tools (needs micromamba)
	@scripts/tools.sh

lint: ## Run golangci-lint on every module
	@scripts/lint.sh

generate: ## Rewrite the generated files
	go generate work

tidy: ## Tidy every go.mod, and bring all modules to the version in VERSION
	@scripts/tidy.sh

gpu-bundle: ## Pack the tests and commands for a machine without Go; see scripts/gpu-test.sh
	@scripts/gpu-bundle.sh

dist: ## Write a module proxy into dist/
	@scripts/dist.sh

tag: ## Tag every released module with the version in VERSION
	@scripts/tag.sh
