# Nothing here needs a C compiler, and that is checked by never allowing one.
export CGO_ENABLED := 0

.DEFAULT_GOAL := help
.PHONY: help demo webgpu-example test test-ptx test-devices conformance tools lint api-check generate tidy gpu-bundle dist tag

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-15s %s\n", $$1, $$2 }' Makefile

demo: ## Tune, run and check a matrix product, on a GPU or else the emulator
	go run ./oxicuda/cmd/oxicuda demo

webgpu-example: ## Serve a page that multiplies matrices on the browser's GPU (PORT=8080)
	go run ./oxicuda/examples/webgpu -port $(or $(PORT),8080)

# The linter runs vet, which would only lengthen a first run here. Building kernels
# makes much garbage, and collecting it less often saves time.
go_test = GOGC=$${GOGC:-400} GOFLAGS="$$(scripts/goflags.sh)" go test -tags full -vet=off
# These tests run NVIDIA's compilers, and no device.
ptx_tests = Assemble|CompiledKernelsAreCurrent

test: ## Test every module on OXICUDA_DEVICE (default: the emulator)
	$(go_test) -skip '$(ptx_tests)|InBrowser' work

test-ptx: ## Check that kernels assemble, and spill nothing, for each GPU (needs `make tools`)
	$(go_test) -run '$(ptx_tests)' $$(grep -rlE '^func Test\w*($(ptx_tests))' --include='*_test.go' ./*/ | sed 's|/[^/]*$$||' | sort -u)

test-devices: ## Test on lavapipe, wgpu-native and Chromium, with no GPU (needs micromamba)
	@scripts/test-devices.sh

conformance: ## Check that a device works, with Go or from gpu-bundle.tar.xz (DEVICE=rocm:0)
	@scripts/conformance.sh $(DEVICE)

tools: ## Install ptxas, lavapipe, wgpu-native, the linter and the rest into .tools (needs micromamba)
	@scripts/tools.sh

lint: ## Run golangci-lint on every module
	@scripts/lint.sh

api-check: ## Fail on an incompatible change to the API since a commit (REF=driver/v0.1.0)
	@scripts/api-check.sh $(REF)

generate: ## Rewrite the generated files
	go generate work

tidy: ## Tidy every go.mod, and bring all modules to the version in VERSION
	@scripts/tidy.sh

gpu-bundle: ## Pack the tests and commands for a machine without Go (PARTS="core blas")
	@scripts/gpu-bundle.sh $(PARTS)

dist: ## Write a module proxy into dist/
	@scripts/dist.sh

tag: ## Tag every released module with the version in VERSION
	@scripts/tag.sh
