// The panorama of report.html. It draws on a plain canvas, so it needs no graphics card.
"use strict";
const DEGREE = Math.PI / 180;

// RGBA bytes of the picture with that id, or null if the page has none.
function layer(id) {
  const image = document.getElementById(id);
  if (!image) return null;
  const [width, height] = [image.naturalWidth, image.naturalHeight];
  const context = new OffscreenCanvas(width, height).getContext("2d");
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, width, height);
}

// Where the pixel at u and v, each from 0 to 1, begins in a layer's bytes.
function at(layer, u, v) {
  const row = Math.min(v * layer.height, layer.height - 1) | 0;
  return 4 * (row * layer.width + (((u * layer.width) | 0) % layer.width));
}

function blend(layer, u, v, gain, out, to) {
  const { width, height, data } = layer;
  const x = u * width + width - 0.5, y = Math.max(0, Math.min(v * height - 0.5, height - 1.001));
  const right = x % 1, down = y % 1, row = (y | 0) * width;
  const a = 4 * (row + ((x | 0) % width)), b = 4 * (row + (((x | 0) + 1) % width));
  for (let c = 0; c < 3; c++) {
    const top = data[a + c] * (1 - right) + data[b + c] * right;
    const bottom = data[a + 4 * width + c] * (1 - right) + data[b + 4 * width + c] * right;
    out[to + c] = gain * (top * (1 - down) + bottom * down);
  }
  out[to + 3] = 255;
}

function show(viewer) {
  const canvas = viewer.querySelector("canvas"), cards = [...document.querySelectorAll(".card")];
  const [sharp, guess, seen, compared] = ["panorama", "guess", "seen", "compared"].map(layer);
  const angles = (element) => [element.dataset.pan * DEGREE, element.dataset.tilt * DEGREE];
  let [pan, tilt] = angles(cards[0] || document.body), halfWidth = 1.2, held = null, due = false;

  const marks = cards.map((card) => {
    const mark = viewer.appendChild(document.createElement("div"));
    mark.className = "mark";
    mark.appendChild(document.createElement("b")).textContent = card.dataset.number;
    card.onclick = () => {
      [pan, tilt] = angles(card);
      viewer.scrollIntoView({ block: "nearest" });
      redraw();
    };
    return mark;
  });

  function paint() {
    const width = (canvas.width = held ? 640 : 1100), height = (canvas.height = width / 2);
    const picture = new ImageData(width, height), step = (2 * halfWidth) / width;
    const cos = Math.cos(tilt), sin = Math.sin(tilt);
    for (let row = 0, to = 0; row < height; row++) {
      const above = (height / 2 - row - 0.5) * step, ahead = cos - above * sin, up = sin + above * cos;
      for (let column = 0; column < width; column++, to += 4) {
        const left = (width / 2 - column - 0.5) * step;
        const u = (2.5 - (pan + Math.atan2(left, ahead)) / (2 * Math.PI)) % 1;
        const v = 0.5 - Math.atan2(up, Math.sqrt(ahead * ahead + left * left)) / Math.PI;
        const isSeen = seen.data[at(seen, u, v)] > 127;
        const isStripe = compared && (row + column) % 12 < 3 && compared.data[at(compared, u, v)] < 128;
        blend(isSeen ? sharp : guess, u, v, (isSeen ? 1 : 0.55) * (isStripe ? 0.5 : 1), picture.data, to);
      }
    }
    canvas.getContext("2d").putImageData(picture, 0, 0);
  }

  function place(mark, card) {
    const [itsPan, itsTilt] = angles(card), level = Math.cos(itsTilt) * Math.cos(itsPan - pan);
    const ahead = level * Math.cos(tilt) + Math.sin(itsTilt) * Math.sin(tilt);
    const left = (Math.cos(itsTilt) * Math.sin(itsPan - pan)) / ahead / halfWidth;
    const up = (Math.sin(itsTilt) * Math.cos(tilt) - level * Math.sin(tilt)) / ahead / halfWidth;
    const across = (0.75 * card.dataset.size * DEGREE * viewer.clientWidth) / halfWidth / ahead + 12;
    mark.hidden = ahead < 0.2;
    mark.style.left = `${50 - 50 * left}%`;
    mark.style.top = `${50 - 100 * up}%`;
    mark.style.width = mark.style.height = `${across}px`;
  }

  function draw() {
    due = false;
    paint();
    marks.forEach((mark, n) => place(mark, cards[n]));
    const [shownPan, shownTilt] = [pan, tilt].map((angle) => Math.round(angle / DEGREE));
    document.getElementById("bearing").textContent = `pan ${shownPan}°, tilt ${shownTilt}°`;
  }

  function redraw() {
    pan = Math.atan2(Math.sin(pan), Math.cos(pan));
    tilt = Math.max(-Math.PI / 2, Math.min(tilt, Math.PI / 2));
    halfWidth = Math.max(0.03, Math.min(halfWidth, 2));
    if (!due) setTimeout(draw);
    due = true;
  }

  canvas.onpointerdown = (event) => {
    held = event;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!held) return;
    const step = (2 * halfWidth) / canvas.clientWidth;
    pan += (event.clientX - held.clientX) * step;
    tilt += (event.clientY - held.clientY) * step;
    held = event;
    redraw();
  };
  canvas.onpointerup = canvas.onpointercancel = () => {
    held = null;
    redraw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    halfWidth *= 1.15 ** Math.sign(event.deltaY);
    redraw();
  };
  canvas.onkeydown = (event) => {
    const way = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (!way) return;
    event.preventDefault();
    pan += (way[0] * halfWidth) / 6;
    tilt += (way[1] * halfWidth) / 6;
    redraw();
  };
  addEventListener("resize", redraw);
  redraw();
}

addEventListener("load", () => document.querySelectorAll("#viewer").forEach(show));
