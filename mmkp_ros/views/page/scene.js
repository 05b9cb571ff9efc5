// The room as SVG elements, made anew for each frame.

import { svg } from "./dom.js";

const POINT_KINDS = ["approaching", "still", "receding"];
const LIMB_WIDTH = 0.05, HEAD_WIDTH = 0.2, ALARM_RADIUS = 0.6; // metres

// Two corners are a box.
export function outline(corners) {
  if (corners.length > 2) return corners;
  const [[x0, y0], [x1, y1]] = corners;
  return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
}

export const centreOf = (points) => [0, 1].map((axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length);
export const classOf = (shape) => (shape.bed ? "bed" : shape.kind);

export class Painter {
  constructor(camera) {
    this.camera = camera;
  }

  lines(lines, attributes, end = "") {
    const pixels = (line) => line.map((point) => this.camera.pixel(point).map((value) => value.toFixed(1)));
    return svg("path", { d: lines.map((line) => `M${pixels(line).join("L")}${end}`).join(""), ...attributes });
  }

  dots(points, attributes) {
    return this.lines(points.map((point) => [point]), attributes, "h0");
  }

  text(point, text, kind = "", lift = 0) {
    const [x, y] = this.camera.pixel(point);
    return svg("text", { x, y: y - lift, class: kind }, text.length > 24 ? `${text.slice(0, 23)}…` : text);
  }

  get cramped() {
    return this.camera.scale < 45;
  }

  // Metres between the grid's lines.
  get spacing() {
    return [1, 2, 5].find((metres) => metres * this.camera.scale > 24) ?? 10;
  }

  grid([[x0, y0], [x1, y1]]) {
    const step = this.spacing, aside = 16 / this.camera.scale;
    const steps = (from, to) => {
      const first = Math.ceil(from / step);
      return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
    };
    const [xs, ys] = [steps(x0, x1), steps(y0, y1)];
    const lines = [...xs.map((x) => [[x, y0], [x, y1]]), ...ys.map((y) => [[x0, y], [x1, y]])];
    return [
      this.lines(lines, { class: "grid" }),
      ...xs.map((x) => this.text([x, y0 - aside], x === xs.at(-1) ? `x ${x}` : `${x}`, "scale")),
      ...ys.map((y) => this.text([x0 - aside, y], y === ys.at(-1) ? `y ${y}` : `${y}`, "scale")),
    ];
  }

  shape(shape, index, selected) {
    const corners = outline(shape.corners), kind = classOf(shape);
    return [
      this.lines([corners], { class: selected ? `${kind} selected` : kind, "data-shape": index }, "Z"),
      this.text(centreOf(corners), shape.name, kind),
    ];
  }

  radar({ name, wedge }) {
    const stand = [wedge[0], wedge[0].slice(0, 2)];
    return [this.lines([wedge, stand], { class: "radar" }, "Z"), this.text(centreOf(wedge), name, "radar", 22)];
  }

  points(byKind) {
    return byKind.map((points, kind) => this.dots(points, { class: POINT_KINDS[kind], "stroke-width": this.cramped ? 2.5 : 4 }));
  }

  alarm({ position: [x, y] }) {
    const angles = Array.from({ length: 32 }, (_, step) => (step * Math.PI) / 16);
    const ring = angles.map((angle) => [x + ALARM_RADIUS * Math.cos(angle), y + ALARM_RADIUS * Math.sin(angle)]);
    return this.lines([ring], { class: "down" }, "Z");
  }

  people(people) {
    const width = (metres) => ({ "stroke-width": Math.max(metres * this.camera.scale, 2) });
    const shadow = ({ limbs }) => limbs.map((limb) => limb.map((joint) => joint.slice(0, 2)));
    const figure = (person) =>
      svg(
        "g",
        { class: "person", color: person.colour, opacity: person.unseen > 2 ? 0.65 : 1 },
        this.lines(person.limbs, width(LIMB_WIDTH)),
        this.dots(person.head, width(HEAD_WIDTH)),
        this.text(person.overhead, this.cramped ? `#${person.id}` : person.caption, "", this.camera.fromAbove ? 22 : 6),
      );
    const farToNear = [...people].sort((a, b) => this.camera.depth(b.position) - this.camera.depth(a.position));
    return [this.lines(people.flatMap(shadow), { class: "shadow", ...width(LIMB_WIDTH) }), ...farToNear.map(figure)];
  }
}
