// Draws a lattice one generation at a time. A frame is deflated, and has a plane for each bit of the kinds.
"use strict";

function showLattice(element) {
  const { shape, planes, key, entries, frames } = JSON.parse(element.querySelector("script").textContent);
  const [canvas, slider, button, output] = ["canvas", "input", "button", "output"].map((tag) => element.querySelector(tag));
  const shares = element.querySelectorAll(".key b");
  const [rows, columns] = shape;
  const colours = key.map(([, colour]) => [...[1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)), 255]);
  const pixels = new Uint32Array(Uint8Array.from(colours.flat()).buffer);
  const image = new ImageData(columns, rows);
  const cells = new Uint32Array(image.data.buffer);
  const planeLength = Math.ceil(cells.length / 8);
  const millisecondsAFrame = frames.length > 50 ? 80 : 300;
  let timer = null;

  async function inflated(text) {
    const packed = new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
    return new Uint8Array(await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
  }

  async function draw() {
    const wanted = slider.value;
    const [generation, text] = frames[wanted];
    const bits = await inflated(text);
    if (wanted !== slider.value) return;
    const counts = key.map(() => 0);
    for (let cell = 0; cell < cells.length; cell++) {
      let kind = 0;
      for (let plane = 0; plane < planes; plane++) {
        kind |= ((bits[plane * planeLength + (cell >> 3)] >> (7 - (cell & 7))) & 1) << plane;
      }
      cells[cell] = pixels[entries[kind]];
      counts[entries[kind]]++;
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    const written = counts.map((count) => shareOf(count, cells.length));
    written.forEach((share, entry) => (shares[entry].textContent = share));
    output.value = `Generation ${generation.toLocaleString("en")}`;
    slider.setAttribute("aria-valuetext", output.value);
    canvas.setAttribute("aria-label", `${output.value}: ${key.map(([name], entry) => `${name} ${written[entry]}`).join(", ")}`);
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }

  function play() {
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    draw();
    timer = setInterval(() => {
      slider.stepUp();
      draw();
      if (slider.value === slider.max) pause();
    }, millisecondsAFrame);
  }

  button.addEventListener("click", () => (timer === null ? play() : pause()));
  slider.addEventListener("input", () => {
    pause();
    draw();
  });
  draw();
}

// Only none is 0%, and only all is 100%.
function shareOf(count, total) {
  const text = `${((100 * count) / total).toFixed(1)}%`;
  if (text === "0.0%" && count > 0) return "<0.1%";
  return text === "100.0%" && count < total ? ">99.9%" : text;
}

document.querySelectorAll(".lattice").forEach(showLattice);
