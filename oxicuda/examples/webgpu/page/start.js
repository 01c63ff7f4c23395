// Starts the Go program, which does all the rest.
try {
  const go = new Go();
  const { instance } = await WebAssembly.instantiateStreaming(fetch("main.wasm"), go.importObject);
  await go.run(instance);
} catch (error) {
  document.body.dataset.state = "unavailable";
  document.getElementById("status").textContent = `The program could not be started.\n${error}`;
}
