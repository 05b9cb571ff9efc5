// Asks the rig for its state as fast as it changes, and shows it.

import { Camera } from "./camera.js";
import { $, fill, html, request } from "./dom.js";
import { Editor } from "./editor.js";
import { Painter } from "./scene.js";

const PATIENCE = 2; // seconds; the server answers within 0.4
const EPOCH = 1e9; // an earlier time counts from the start of a recording

const stage = $("svg"), camera = new Camera(), painter = new Painter(camera), editor = new Editor(camera, redraw);
let state = null, drawing = false;

function clock(t) {
  if (t < EPOCH) return `${t.toFixed(1)} s`;
  const date = new Date(1000 * t), today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { ...(!today && { dateStyle: "short" }), timeStyle: "medium" });
}

function duration(seconds) {
  return seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

function metres(value, digits) {
  return Number(value.toFixed(digits)).toFixed(digits); // never -0.0
}

function alarmText({ id, position: [x, y], zones, down_since, fell, tracked }) {
  const place = `x ${metres(x, 1)} m, y ${metres(y, 1)} m${zones.length ? `, in ${zones.join(", ")}` : ""}`;
  const doubt = tracked && state.live ? "" : " (last known)";
  return `#${id} ${fell ? "has fallen" : "is down"}, since ${clock(down_since)}, at ${place}${doubt}`;
}

function personRow({ id, colour = "var(--alarm)", posture, position: [x, y], unseen }) {
  const cells = [`#${id}`, posture, metres(x, 2), metres(y, 2), duration(unseen)];
  const row = html("tr", {}, ...cells.map((text) => html("td", {}, text)));
  row.style.color = colour;
  return row;
}

function showText() {
  const items = (texts) => texts.map((text) => html("li", {}, text));
  const event = ({ t, text, alarm }) => html("li", { className: alarm ? "down" : "" }, html("time", {}, clock(t)), text);
  document.title = `${state.alarms.length ? "⚠ Somebody is down · " : ""}${state.live ? "" : "Not live · "}mmkp`;
  document.body.classList.toggle("stale", !state.live);
  $("#alarms").hidden = !state.alarms.length;
  $("#title").hidden = !state.title;
  fill($("#alarms ul"), items(state.alarms.map(alarmText)));
  fill($("#status"), [state.status]);
  fill($("#title"), [state.title]);
  fill($("#problems"), items(state.problems));
  fill($("#falls"), state.events[0].map(event));
  fill($("#visits"), state.events[1].map(event));
  $("#people tbody").replaceChildren(...[...state.undrawn, ...state.people].map(personRow));
}

function draw() {
  drawing = false;
  if (!state) return;
  const [[x0, y0], [x1, y1]] = state.floor, spare = editor.shapes ? 1 : 0;
  const floor = [[x0 - spare, y0 - spare], [x1 + spare, y1 + spare]];
  camera.fit(floor, stage.clientWidth, stage.clientHeight);
  stage.replaceChildren(
    ...painter.grid(floor),
    ...state.radars.flatMap((radar) => painter.radar(radar)),
    ...(editor.shapes ?? state.shapes).flatMap((shape, index) => painter.shape(shape, index, shape === editor.selected)),
    ...(editor.shapes ? [painter.dots(editor.trail, { class: "still trail" })] : []),
    ...state.alarms.map((alarm) => painter.alarm(alarm)),
    ...painter.people(state.people),
    ...painter.points(state.points),
    ...editor.handles(painter),
  );
  fill($("#scale"), [`grid: ${painter.spacing} m`]);
  fill($("#mode"), [camera.fromAbove ? "In 3D" : "From above"]);
  $("#fold").ariaExpanded = !$("#panel").hidden;
}

function redraw() {
  if (!drawing) requestAnimationFrame(draw);
  drawing = true;
}

const pixelOf = ({ clientX, clientY }) => {
  const { left, top } = stage.getBoundingClientRect();
  return [clientX - left, clientY - top];
};

stage.onpointerdown = (down) => {
  if (!down.isPrimary || !state) return;
  const pans = down.button > 0 || down.shiftKey;
  const edit = editor.shapes && !pans && editor.drag(camera.floor(pixelOf(down)), down.target.dataset);
  let last = down;
  stage.setPointerCapture(down.pointerId);
  stage.onpointermove = (event) => {
    if (!event.isPrimary) return;
    if (edit) edit.move(camera.floor(pixelOf(event)));
    else camera[pans || camera.fromAbove ? "pan" : "orbit"](event.clientX - last.clientX, event.clientY - last.clientY);
    last = event;
    redraw();
  };
  stage.onpointerup = stage.onpointercancel = () => {
    stage.onpointermove = stage.onpointerup = stage.onpointercancel = null;
    if (edit) edit.end?.();
    redraw();
  };
};
stage.oncontextmenu = (event) => event.preventDefault();
stage.onwheel = (event) => {
  event.preventDefault();
  camera.zoom(Math.exp(-event.deltaY / 600), pixelOf(event));
  redraw();
};
new ResizeObserver(redraw).observe($("#stage"));

const buttons = {
  mode: () => camera.look(!camera.fromAbove),
  fit: () => camera.look(camera.fromAbove),
  nearer: () => camera.zoom(1.3),
  farther: () => camera.zoom(1 / 1.3),
  fold: () => ($("#panel").hidden = !$("#panel").hidden),
  clear: () => confirm("End the alarm for everybody?") && request("/clear", {}).catch((error) => alert(error.message)),
};
for (const [id, act] of Object.entries(buttons)) $(`#${id}`).onclick = () => redraw(act());

async function poll(answeredAt) {
  const answer = await request("/state", null, PATIENCE).catch(() => null);
  // No timer runs while the rig answers, since a tab in the background would then hear of an alarm late.
  if (answer) poll(Date.now());
  else setTimeout(poll, 500, answeredAt);
  const status = `The rig has stopped or cannot be reached, since ${clock(answeredAt / 1000)}`;
  state = answer ?? (state && { ...state, live: false, status, problems: [], people: [], undrawn: [], points: [] });
  if (!state) return;
  if (editor.shapes) editor.remember(state.points.flat());
  showText();
  redraw();
}

poll(Date.now());
