// Webgpu serves a page that multiplies matrices on the browser's GPU.
//
// It compiles the program in the folder wasm to WebAssembly, which takes the go
// tool, and serves it on loopback: WebGPU needs HTTPS anywhere else.
package main

import (
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const program = "github.com/oxicuda-go/oxicuda/oxicuda/examples/webgpu/wasm"

//go:embed page
var page embed.FS

func main() {
	log.SetFlags(0)
	port := flag.Int("port", 8080, "the port to serve on; 0 takes any that is free")
	flag.Parse()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
	if err != nil {
		log.Fatalf("%v; choose another port", err)
	}
	log.Print("Compiling to WebAssembly...")
	site, err := newSite()
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("Open http://%s in a browser that has WebGPU. Ctrl-C stops the server.", listener.Addr())
	log.Fatal(http.Serve(listener, site))
}

// newSite returns the page, the compiled program, and Go's loader for it.
func newSite() (http.Handler, error) {
	wasm, err := compile()
	if err != nil {
		return nil, err
	}
	goroot, err := goTool("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	files, err := fs.Sub(page, "page")
	if err != nil {
		return nil, err
	}
	site := http.NewServeMux()
	site.Handle("GET /", http.FileServerFS(files))
	site.Handle("GET /wasm_exec.js", http.FileServer(http.Dir(filepath.Join(goroot, "lib", "wasm"))))
	site.HandleFunc("GET /main.wasm", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/wasm")
		_, _ = w.Write(wasm) // it fails only if the visitor has left
	})
	return site, nil
}

func compile() ([]byte, error) {
	dir, err := os.MkdirTemp("", "oxicuda-webgpu")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "main.wasm")
	if _, err := goTool("build", "-ldflags=-s", "-o", path, program); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func goTool(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm"), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
