// Opens a case in one of the two modes, and hands it the keys, the buttons and the pointer.

import { ask, clock, find, inTurn, say, screen } from "./common.js";
import { correcting } from "./correcting.js";
import { marking } from "./marking.js";
import { picture, player } from "./player.js";
import { timeline } from "./timeline.js";

const JUMP_S = 5;
const KEYS = { " ": "play", arrowleft: "back", arrowright: "forward", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", u: "undo", ".": "nextCase", ",": "previousCase" };
const CASE_STEPS = { nextCase: 1, previousCase: -1 };
const caseList = find("#case");
const modeButton = (name) => find(`[name=mode][value=${name}]`);
let cases, mode, drawnTime;

function stepBy(seconds) {
  player.pause();
  player.seek(Math.round((player.time + seconds) / mode.step) * mode.step);
}

// These need no answer from the server, so they never wait for one.
const AT_ONCE = {
  play: () => player.toggle(),
  back: (far) => stepBy(far ? -JUMP_S : -mode.step),
  forward: (far) => stepBy(far ? JUMP_S : mode.step),
  zoomIn: () => timeline.zoomBy(3),
  zoomOut: () => timeline.zoomBy(1 / 3),
};

function stepCase(step) {
  if (!cases[caseList.selectedIndex + step]) return say("There is no further case.");
  caseList.selectedIndex += step;
  return openCase();
}

function act(name, far) {
  if (!mode) return;
  if (name in CASE_STEPS) inTurn(() => stepCase(CASE_STEPS[name]));
  else if (name in AT_ONCE) AT_ONCE[name](far);
  else inTurn(() => mode?.actions[name]?.());
}

async function openMode() {
  const about = cases[caseList.selectedIndex];
  modeButton("correct").disabled = !about.folder;
  if (!about.folder) modeButton("mark").checked = true;
  const isMarking = modeButton("mark").checked;
  document.body.dataset.mode = isMarking ? "mark" : "correct";
  mode = undefined;
  say("");
  const next = isMarking ? marking : correcting;
  await next.open(`cases/${caseList.selectedIndex}`, about);
  mode = next;
}

async function openCase() {
  const about = cases[caseList.selectedIndex];
  history.replaceState(null, "", `#${encodeURIComponent(about.name)}`);
  find("#case-page").href = `pages/${encodeURIComponent(about.folder)}/index.html`;
  find("#tools").replaceChildren(...about.tools.map((tool) => new Option(tool)));
  player.tracksEnd = 0;
  player.open(`cases/${caseList.selectedIndex}/playback`);
  timeline.zoomBy(0);
  await openMode();
}

function redraw() {
  requestAnimationFrame(redraw);
  if (!screen.stale && player.time === drawnTime) return;
  screen.stale = false;
  drawnTime = player.time;
  picture.clear();
  mode?.draw();
  timeline.follow();
  find("#time").textContent = `${clock(player.time, 1)} of ${clock(player.end)}`;
}

for (const type of ["keydown", "click", "pointerdown", "pointermove", "pointerup", "resize", "loadedmetadata"]) {
  addEventListener(type, () => (screen.stale = true), { capture: true });
}
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (["enter", "escape"].includes(key) && event.target.matches("#tool")) event.target.blur();
  if (event.target.closest("dialog, select, input[list]")) return;
  if (key === " " && event.target.matches("button:focus-visible, input:focus-visible")) return;
  const isUndo = key === "z" && (event.ctrlKey || event.metaKey);
  if (!isUndo && (event.ctrlKey || event.metaKey || event.altKey)) return;
  if (mode?.takes?.(key, event.shiftKey)) return event.preventDefault();
  const name = isUndo ? "undo" : (KEYS[key] ?? mode?.keys[key]);
  if (!name || (event.repeat && !key.startsWith("arrow"))) return;
  event.preventDefault();
  act(name, event.shiftKey);
});
// A control that was clicked gives up the focus, so that the keys go on working.
addEventListener("click", (event) => event.detail && event.target.closest("button, [type=radio], [type=checkbox]")?.blur());
for (const button of document.querySelectorAll("[data-do]")) button.onclick = (event) => act(button.dataset.do, event.shiftKey);
for (const name of ["correct", "mark"]) modeButton(name).onchange = () => inTurn(openMode);
caseList.onchange = () => {
  caseList.blur();
  inTurn(openCase);
};
picture.canvas.onpointerdown = (event) => {
  picture.canvas.setPointerCapture(event.pointerId);
  mode?.press(picture.placeOf(event));
};
picture.canvas.onpointermove = (event) => mode?.move?.(picture.placeOf(event));
picture.canvas.onpointerup = () => mode?.release?.();

inTurn(async () => {
  cases = await ask("cases");
  const label = (each) => (each.distrust ? "⚠ " : "") + each.name + (each.synthetic ? " (synthetic)" : "");
  caseList.append(...cases.map((each) => new Option(label(each))));
  caseList.selectedIndex = Math.max(cases.findIndex((each) => `#${encodeURIComponent(each.name)}` === location.hash), 0);
  redraw();
  await openCase();
});
