// Laying out the room, its zones and its masks over the live points.

import { $, html, request, svg } from "./dom.js";
import { centreOf, classOf, outline } from "./scene.js";

const TRAIL_POINTS = 5000, TRAIL_POINTS_A_FRAME = 10;
const HINTS = {
  room: "Drag a box along the walls. Nobody is looked for outside it.",
  zone: "Drag a box. Entering and leaving it are reported.",
  mask: "Drag a box over a fan, a curtain or whatever else is taken for a person.",
  none: "Walk about to trace the room. Select an area to drag it or its corners. A small dot adds a corner, and a corner dropped on the next is removed.",
};

const snapped = (point) => point.map((metres) => Math.round(metres * 20) / 20);
const isFlat = (corners) => [0, 1].some((axis) => corners.every((corner) => corner[axis] === corners[0][axis]));

export class Editor {
  shapes = null; // while it is open

  constructor(camera, redraw) {
    Object.assign(this, { camera, redraw });
    $("#edit").onclick = () => this.#open().catch((error) => alert(error.message));
    $("#cancel").onclick = () => this.#show(null);
    $("#editor").onsubmit = (event) => {
      event.preventDefault();
      this.#save().catch((error) => ($("#error").textContent = `Not saved: ${error.message}`));
    };
    for (const button of $("#tools").children) {
      button.onclick = () => this.#list(this.selected, this.tool === button.value ? null : button.value);
    }
    addEventListener("beforeunload", (event) => {
      if (this.shapes && JSON.stringify(this.shapes) !== JSON.stringify(this.before)) event.preventDefault();
    });
  }

  async #open() {
    const { file, shapes } = await request("/layout");
    Object.assign(this, { before: structuredClone(shapes), trail: [] });
    $("#file").textContent = `Saves to ${file}`;
    this.camera.look(true);
    this.#show(shapes);
  }

  async #save() {
    await request("/layout", { before: this.before, after: this.shapes });
    this.#show(null);
  }

  #show(shapes) {
    this.shapes = shapes;
    $("#editor").hidden = !shapes;
    $("#watching").hidden = $("#edit").disabled = $("#mode").disabled = Boolean(shapes);
    $("#panel").hidden = false;
    $("#error").textContent = "";
    this.#list(null);
  }

  #list(selected, tool = null) {
    Object.assign(this, { selected, tool });
    for (const button of $("#tools").children) button.ariaPressed = button.value === tool;
    $("svg").classList.toggle("drawing", Boolean(tool));
    $("#hint").textContent = HINTS[tool ?? "none"];
    $("#shapes").replaceChildren(...(this.shapes ?? []).map((shape) => this.#row(shape)));
    this.#select(selected);
  }

  #select(selected) {
    this.selected = selected;
    this.shapes?.forEach((shape, index) => $("#shapes").children[index].classList.toggle("selected", shape === selected));
    this.redraw();
  }

  #row(shape) {
    const input = (key, property, properties) =>
      html("input", {
        ...properties,
        [property]: shape[key],
        oninput: ({ target }) => {
          shape[key] = target[property];
          this.redraw();
        },
      });
    const remove = (event) => {
      event.stopPropagation();
      this.shapes.splice(this.shapes.indexOf(shape), 1);
      this.#list(null);
    };
    const fields = [
      input("name", "value", { type: "text", required: true, maxLength: 100, ariaLabel: "Name of the zone" }),
      html("label", { title: "A bed or sofa, where lying is normal" }, input("bed", "checked", { type: "checkbox" }), " bed"),
    ];
    return html(
      "li",
      { className: classOf(shape), onclick: () => this.#select(shape) },
      ...(shape.kind === "zone" ? fields : [html("span", {}, shape.kind)]),
      html("button", { type: "button", onclick: remove }, "Delete"),
    );
  }

  remember(points) {
    const some = points.filter((_, index) => index % Math.ceil(points.length / TRAIL_POINTS_A_FRAME) === 0);
    this.trail = [...this.trail, ...some].slice(-TRAIL_POINTS);
  }

  handles(painter) {
    if (!this.selected) return [];
    const corners = outline(this.selected.corners);
    const handle = (point, attributes) => {
      const [cx, cy] = this.camera.pixel(point);
      return svg("circle", { cx, cy, ...attributes });
    };
    return corners.flatMap((corner, index) => {
      const next = corners[(index + 1) % corners.length], middle = centreOf([corner, next]);
      const metres = Math.hypot(next[0] - corner[0], next[1] - corner[1]);
      const between = [
        painter.text(middle, `${metres.toFixed(2)} m`, "", 14),
        handle(middle, { class: "handle between", r: 3.5, "data-corner": index, "data-between": true }),
      ];
      const own = handle(corner, { class: "handle", r: 6, "data-corner": index });
      return metres * this.camera.scale > 50 ? [...between, own] : [own];
    });
  }

  // What a drag that starts on the floor at `start` does, if it is the editor's: {move(point), end()}.
  drag(start, { shape, corner, between }) {
    if (this.tool) return this.#create(snapped(start));
    if (corner) return this.#reshape(Number(corner), between);
    const touched = this.shapes[shape];
    this.#select(touched);
    if (!touched) return null;
    const { corners } = touched;
    const move = (point) => {
      const shift = snapped([point[0] - start[0], point[1] - start[1]]);
      touched.corners = corners.map((each) => each.map((metres, axis) => Number((metres + shift[axis]).toFixed(6))));
    };
    return { move };
  }

  #create(start) {
    const shape = { kind: this.tool, corners: [start, start], name: "", bed: false };
    for (let number = 1; shape.kind === "zone" && !shape.name; number++) {
      if (!this.shapes.some(({ name }) => name === `zone${number}`)) shape.name = `zone${number}`;
    }
    this.shapes.push(shape);
    this.#list(shape, this.tool);
    const end = () => {
      const flat = isFlat(shape.corners), isOtherRoom = (each) => each.kind === "room" && each !== shape;
      this.shapes = this.shapes.filter((each) => (flat ? each !== shape : !(shape.kind === "room" && isOtherRoom(each))));
      this.#list(flat ? null : shape, flat ? this.tool : null);
      $("#shapes .selected input")?.select();
    };
    return { move: (point) => (shape.corners = [start, snapped(point)]), end };
  }

  #reshape(index, between) {
    const shape = this.selected, before = shape.corners, corners = outline(before);
    const move = (point) => {
      if (before.length === 2 && !between) shape.corners = [corners[(index + 2) % 4], snapped(point)];
      else shape.corners = [...corners.slice(0, between ? index + 1 : index), snapped(point), ...corners.slice(index + 1)];
    };
    const end = () => {
      const moved = shape.corners[index], others = shape.corners.filter((corner) => corner !== moved);
      const near = ([x, y]) => Math.hypot(x - moved[0], y - moved[1]) * this.camera.scale < 10;
      if (shape.corners !== before && !between && others.length >= 3 && others.some(near)) shape.corners = others;
      if (isFlat(shape.corners)) shape.corners = before;
    };
    return { move, end };
  }
}
