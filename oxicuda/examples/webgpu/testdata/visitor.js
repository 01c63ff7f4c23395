// Uses the page as a visitor would, and reports what it showed each time.
const text = (id) => document.getElementById(id).textContent;
const numbers = (id) => [...document.getElementById(id).rows].map((row) => [...row.cells].map((cell) => Number(cell.textContent)));
const pause = () => new Promise((resolve) => setTimeout(resolve, 20));

async function look() {
  do await pause();
  while (document.body.dataset.state === "busy");
  const map = document.getElementById("c-map");
  const pixels = map.getContext("2d").getImageData(0, 0, map.width, map.height).data;
  return {
    state: document.body.dataset.state, status: text("status"), device: text("device"), size: text("c-size"),
    a: numbers("a-values"), b: numbers("b-values"), c: numbers("c-values"),
    colours: new Set(new Uint32Array(pixels.buffer)).size,
  };
}

const views = [await look()];
if (views[0].state === "done") {
  for (const [id, value] of Object.entries({ m: 67, k: 3, n: 131 })) document.getElementById(id).value = value;
  document.querySelector("button").click();
  views.push(await look());
}
await fetch("report", { method: "POST", body: JSON.stringify(views) });
