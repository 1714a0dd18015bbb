// Draws a lattice one generation at a time. A frame is deflated, and has a plane for each bit of the kinds.
"use strict";

function startLattice(lattice) {
  const { shape, planes, key, entries, frames } = dataIn(lattice);
  const [canvas, slider, button, output] = ["canvas", "input", "button", "output"].map((tag) => lattice.querySelector(tag));
  const shares = lattice.querySelectorAll(".key b");
  const [rows, columns] = shape;
  const colours = key.map(([, colour]) => [...[1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)), 255]);
  const pixels = new Uint32Array(Uint8Array.from(colours.flat()).buffer);
  const image = new ImageData(columns, rows);
  const cells = new Uint32Array(image.data.buffer);
  const planeLength = Math.ceil(cells.length / 8);
  const millisecondsAFrame = frames.length > 50 ? 80 : 300;
  let timer = null;

  async function draw() {
    const wanted = slider.value;
    const [generation, packed] = frames[wanted];
    const bits = new Uint8Array(await inflated(packed).arrayBuffer());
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
    lattice.dataset.generation = generation;
    output.value = `Generation ${generation.toLocaleString("en")}`;
    slider.setAttribute("aria-valuetext", output.value);
    canvas.setAttribute("aria-label", `${output.value}: ${key.map(([name], entry) => `${name} ${written[entry]}`).join(", ")}`);
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }

  function noteGeneration() {
    pause();
    adjust({ section: "lattice", generation: frames[slider.value][0] });
  }

  function play() {
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    draw();
    timer = setInterval(() => {
      slider.stepUp();
      draw();
      if (slider.value === slider.max) noteGeneration();
    }, millisecondsAFrame);
  }

  button.addEventListener("click", () => (timer === null ? play() : noteGeneration()));
  slider.addEventListener("input", () => {
    pause();
    draw();
  });
  slider.addEventListener("change", noteGeneration);
  parts.push(() => {
    const reached = frames.findIndex(([generation]) => generation >= parseInt(place.generation));
    pause();
    slider.value = reached < 0 ? slider.max : reached;
    if ("generation" in place) place.generation = frames[slider.value][0];
    draw();
  });
}

// The generation on show as SVG: a path for each kind, and the key below.
function latticePicture(lattice) {
  const { shape: [rows, columns], key } = dataIn(lattice);
  const pixels = lattice.querySelector("canvas").getContext("2d").getImageData(0, 0, columns, rows).data;
  const cells = new Uint32Array(pixels.buffer);
  const paths = new Map();
  for (let start = 0, end = 1; start < cells.length; start = end++) {
    while (end % columns && cells[end] === cells[start]) end++;
    const colour = `rgb(${pixels.subarray(4 * start, 4 * start + 3)})`;
    paths.set(colour, `${paths.get(colour) ?? ""}M${start % columns} ${Math.floor(start / columns)}h${end - start}v1h${start - end}z`);
  }
  const node = (tag, attributes, ...children) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const name in attributes) made.setAttribute(name, attributes[name]);
    made.append(...children);
    return made;
  };
  const scale = 600 / Math.max(rows, columns);
  const below = (line) => rows * scale + 24 + 20 * line;
  const picture = node(
    "svg",
    { width: 600, height: below(key.length) + 10, "font-family": "sans-serif", "font-size": 14 },
    node("g", { transform: `scale(${scale})`, "shape-rendering": "crispEdges" }, ...[...paths].map(([fill, d]) => node("path", { fill, d }))),
    node("text", { y: below(0) }, lattice.querySelector("output").value),
    ...key.flatMap(([name, fill], entry) => [
      node("rect", { y: below(entry + 1) - 11, width: 12, height: 12, fill }),
      node("text", { x: 18, y: below(entry + 1) }, name),
    ]),
  );
  return new XMLSerializer().serializeToString(picture);
}

// Only none is 0%, and only all is 100%.
function shareOf(count, total) {
  const share = `${((100 * count) / total).toFixed(1)}%`;
  if (share === "0.0%" && count > 0) return "<0.1%";
  return share === "100.0%" && count < total ? ">99.9%" : share;
}
