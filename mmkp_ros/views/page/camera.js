// An orthographic camera over the floor: metres in `rig` to pixels. From above, x points up and y left.

const HEADROOM = 2.2; // metres
const MARGIN = 30; // pixels, for the scale's numbers

export class Camera {
  constructor() {
    this.look(false);
  }

  look(fromAbove) {
    Object.assign(this, { fromAbove, yaw: fromAbove ? 0 : 0.45, pitch: fromAbove ? Math.PI / 2 : 0.6, moved: false });
  }

  // Shows all of the floor, unless the user has chosen a view.
  fit([[x0, y0], [x1, y1]], width, height) {
    Object.assign(this, { width, height });
    if (this.moved) return;
    const box = [x0, x1].flatMap((x) => [y0, y1].flatMap((y) => [0, HEADROOM].map((z) => this.#plane([x, y, z]))));
    const [across, down] = [0, 1].map((axis) => box.map((corner) => corner[axis]));
    const span = (values) => Math.max(...values) - Math.min(...values);
    const middle = (values) => (Math.max(...values) + Math.min(...values)) / 2;
    this.scale = Math.max(Math.min((width - 2 * MARGIN) / span(across), (height - 2 * MARGIN) / span(down)), 1);
    this.centre = [middle(across), middle(down)];
  }

  pixel(point) {
    const [across, down] = this.#plane(point);
    const [u, v] = this.centre;
    return [this.width / 2 + this.scale * (across - u), this.height / 2 + this.scale * (down - v)];
  }

  floor([column, row]) {
    const left = -(column - this.width / 2) / this.scale - this.centre[0];
    const ahead = (-(row - this.height / 2) / this.scale - this.centre[1]) / Math.sin(this.pitch);
    const [cos, sin] = [Math.cos(this.yaw), Math.sin(this.yaw)];
    return [ahead * cos - left * sin, ahead * sin + left * cos];
  }

  depth([x, y]) {
    return x * Math.cos(this.yaw) + y * Math.sin(this.yaw);
  }

  pan(right, down) {
    this.centre = [this.centre[0] - right / this.scale, this.centre[1] - down / this.scale];
    this.moved = true;
  }

  orbit(right, down) {
    this.#about([this.width / 2, this.height / 2], () => {
      this.yaw -= right / 150;
      this.pitch = Math.min(Math.max(this.pitch + down / 150, 0.1), Math.PI / 2);
    });
  }

  zoom(factor, pixel = [this.width / 2, this.height / 2]) {
    this.#about(pixel, () => (this.scale = Math.min(Math.max(this.scale * factor, 2), 2000)));
  }

  // Keeps the floor under one pixel in its place.
  #about(pixel, change) {
    const pivot = this.floor(pixel);
    change();
    const [column, row] = this.pixel(pivot);
    this.pan(pixel[0] - column, pixel[1] - row);
  }

  #plane([x, y, z = 0]) {
    const left = y * Math.cos(this.yaw) - x * Math.sin(this.yaw);
    return [-left, -this.depth([x, y]) * Math.sin(this.pitch) - z * Math.cos(this.pitch)];
  }
}
