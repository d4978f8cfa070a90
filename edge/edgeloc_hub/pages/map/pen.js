// What a map's layers draw with, for one frame. It takes points of the site, and sizes in screen pixels.

const TURN = 2 * Math.PI;
const LABEL_HEIGHT = 20;
const LONGEST_LABEL = 24;
const COLOURS = ["accent", "good", "warn", "bad", "muted", "ink", "surface", "zone", "line"];
const DEVICE_COLOURS = 8;

/** The theme's colours by name. Those for devices are named by their number. */
export function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`);
  const devices = Array.from({ length: DEVICE_COLOURS }, (_, index) => [index, read(`device-${index}`)]);
  return Object.fromEntries([
    ...COLOURS.map((name) => [name, read(name)]),
    ...devices,
    ["font", read("font")],
  ]);
}

export const hashOf = (text) =>
  [...text].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) >>> 0, 7);
export const colourOf = (deviceId) => hashOf(deviceId) % DEVICE_COLOURS;

export class Pen {
  /** What can be tapped: screen positions, each with its value. */
  targets = [];
  /** A layer sets this to be drawn again in the next frame. */
  isMoving = false;
  /** The middle and the width of each pin and label so far. */
  #taken = [];

  constructor(context, palette, size, toScreen, pixelsALength) {
    this.context = context;
    this.palette = palette;
    this.size = size;
    this.toScreen = toScreen;
    this.pixelsALength = pixelsALength;
    context.font = `600 11.5px ${palette.font}`;
    context.textAlign = "center";
    context.textBaseline = "middle";
    context.lineJoin = context.lineCap = "round";
  }

  shows(point) {
    return this.toScreen(point).every((value, axis) => value >= 0 && value <= this.size[axis]);
  }

  target(point, value) {
    this.targets.push({ position: this.toScreen(point), value });
  }

  /** @param {Paint} style Its `fill` and `stroke` are opacities. */
  circles(points, radius, style) {
    // A canvas paints many small paths faster than one that holds them all.
    for (const point of points) {
      this.context.beginPath();
      this.context.arc(...this.toScreen(point), radius, 0, TURN);
      this.#paint(style);
    }
  }

  /**
   * Circles for thousands of points. Each square of a dot's width gets only one, until the map is zoomed in.
   * @param {Paint} style
   */
  dots(points, radius, style) {
    // The squares move with the map, so panning does not change which dots are drawn.
    const [left, top] = this.toScreen(points[0] ?? [0, 0]);
    const inSquare = new Map();
    for (const point of points) {
      const [x, y] = this.toScreen(point);
      const [column, row] = [Math.floor((x - left) / (2 * radius)), Math.floor((y - top) / (2 * radius))];
      if (x >= 0 && x <= this.size[0] && y >= 0 && y <= this.size[1]) inSquare.set(column * this.size[1] + row, point);
    }
    this.circles(inSquare.values(), radius, style);
  }

  /** @type {(points: number[][], style: Paint & { closed?: boolean }) => void} */
  path(points, { closed, ...style }) {
    this.context.beginPath();
    for (const point of points) this.context.lineTo(...this.toScreen(point));
    if (closed) this.context.closePath();
    this.#paint(style);
  }

  /** A dot with a rim, which stands out on any plan. */
  pin(point, radius, colour, text) {
    this.circles([point], radius + 2, { colour: "surface", fill: 1 });
    this.circles([point], radius, { colour, fill: 1 });
    const [x, y] = this.toScreen(point);
    this.#taken.push({ x, y, width: 2 * radius });
    if (text) this.#write(text, x, y, "surface");
  }

  /** Text with a halo. It is left out if it is wider than `room`. */
  text(point, text, colour, room = Infinity) {
    const { context } = this;
    if (context.measureText(text).width > room) return;
    const [x, y] = this.toScreen(point);
    Object.assign(context, { globalAlpha: 0.7, strokeStyle: this.palette.surface, lineWidth: 3 });
    context.strokeText(text, x, y);
    this.#write(text, x, y, colour);
  }

  /** A name above a point, or else under it. Unless `isNeeded`, it is left out if it would cover another. */
  label(point, name, { colour = "ink", ground = "surface", gap = 21, isNeeded = false } = {}) {
    const letters = [...name];
    const text = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : name;
    const [x, middle] = this.toScreen(point);
    const width = this.context.measureText(text).width + 14;
    const isFree = (y) =>
      this.#taken.every(
        (one) => Math.abs(one.x - x) > (one.width + width) / 2 || Math.abs(one.y - y) > LABEL_HEIGHT,
      );
    const y = [middle - gap, middle + gap].find(isFree) ?? (isNeeded ? middle - gap : null);
    if (y === null) return;
    this.#taken.push({ x, y, width });
    this.context.beginPath();
    this.context.roundRect(x - width / 2, y - LABEL_HEIGHT / 2, width, LABEL_HEIGHT, 6);
    this.#paint({ colour: ground, fill: 0.95 });
    this.#paint({ colour: "ink", stroke: 0.14 });
    this.#write(text, x, y, colour);
  }

  #write(text, x, y, colour) {
    Object.assign(this.context, { globalAlpha: 1, fillStyle: this.palette[colour] });
    this.context.fillText(text, x, y + 0.5);
  }

  /** @param {Paint} style */
  #paint({ colour, fill, stroke, width = 1, dash }) {
    const { context } = this;
    if (fill) {
      context.globalAlpha = fill;
      context.fillStyle = this.palette[colour];
      context.fill();
    }
    if (stroke) {
      context.globalAlpha = stroke;
      context.strokeStyle = this.palette[colour];
      context.lineWidth = width;
      if (dash) context.setLineDash(dash);
      context.stroke();
      if (dash) context.setLineDash([]);
    }
  }
}
