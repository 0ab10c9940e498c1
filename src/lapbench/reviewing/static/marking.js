// The mode in which instruments are marked, to train a detector on.

import { ask, clock, element, find, inTurn, say } from "./common.js";
import { picture, player } from "./player.js";
import { timeline } from "./timeline.js";

// A smaller drag, as a share of the picture's side, was a click.
const SMALLEST_BOX = 0.01;
const SUGGESTIONS = 10;
// Where the first box of the keyboard starts, and how far an arrow moves it, as shares of the picture's sides.
const FIRST_BOX = [0.4, 0.4, 0.6, 0.6];
const NUDGE = { far: 0.04, fine: 0.005 };
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const toolField = find("#tool");

let address, suggested, marks, followed, drag;
// The box that the keyboard is placing, and which corner of it the arrows move: 0, then 1.
let placing;

const suggestedTimes = () => (suggested.length ? suggested : Array.from({ length: SUGGESTIONS }, (_, at) => ((at + 0.5) * player.end) / SUGGESTIONS));
const showing = (each) => each.time_s <= player.time + 0.001 && player.time + 0.001 < each.until_s;
const boxOf = ([[x1, y1], [x2, y2]]) => [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];

function show(newMarks, newFollowed = []) {
  marks = newMarks;
  followed = newFollowed;
  const spans = (rows) => rows.map((each) => [each.time_s, each.until_s]);
  timeline.show([
    ...(suggested.length ? [{ name: "Frames to mark", layers: { suggested: suggested.map((time) => [time, time]) } }] : []),
    { name: "Marked", layers: { followed: spans(followed), marked: spans(marks) } },
  ]);
  const items = marks.map((mark) => {
    const goThere = element("button", { onclick: () => player.seek(mark.time_s) }, `${clock(mark.time_s, 1)} ${mark.tool ?? "no instrument"}`);
    return element("li", {}, goThere, element("button", { onclick: () => inTurn(() => remove(mark)) }, "remove"));
  });
  find("#marks").replaceChildren(...items);
}

async function add(mark) {
  show(await ask(`${address}/mark`, mark));
  say(`Saved. Marked frames in this video: ${new Set(marks.map((each) => each.frame)).size}.`);
}

async function remove(mark) {
  if (!mark) throw new Error("There is no mark to undo.");
  show(await ask(`${address}/unmark`, { frame: mark.frame, tool: mark.tool }));
  say("Removed, and saved.");
}

const toolName = () => toolField.value.trim();

function askForName() {
  say("Type the instrument's name first, and then draw its box.", true);
  toolField.focus();
}

function finish(box) {
  const mark = { time_s: player.time, box, tool: toolName() };
  if (mark.tool) inTurn(() => add(mark));
  else askForName();
}

const isTiny = (box) => Math.min(box[2] - box[0], box[3] - box[1]) < SMALLEST_BOX;

function tellPlace() {
  const [x, y] = placing.corners[placing.corner].map((share) => Math.round(100 * share));
  const then = placing.corner ? "Enter saves the box" : "Enter goes on to the other corner";
  say(`${placing.corner ? "Second" : "First"} corner: ${x}% across, ${y}% down. Arrows move it, finely with Shift. ${then}; Esc cancels.`);
}

// The first corner takes the whole box along, so that a box like the last needs no more than moving.
function nudge(direction, distance) {
  const step = direction.map((sign, axis) => {
    const from = placing.corners[placing.corner][axis];
    return Math.min(Math.max(from + sign * distance, 0), 1) - from;
  });
  placing.corners = placing.corners.map((corner, at) => (at < placing.corner ? corner : corner.map((share, axis) => share + step[axis])));
  tellPlace();
}

function acceptCorner() {
  if (!placing.corner) {
    placing = { corner: 1, corners: placing.corners.map((corner) => corner.map((share) => Math.min(Math.max(share, 0), 1))) };
    return tellPlace();
  }
  const box = boxOf(placing.corners);
  if (isTiny(box)) return say("The box is too small. Move this corner away from the other.", true);
  placing = undefined;
  finish(box);
}

function goTo(time) {
  if (time === undefined) return say("There is no further frame to mark in this video.");
  player.pause();
  player.seek(time);
}

export const marking = {
  step: 0.04,

  async open(caseAddress, about) {
    const answer = await ask(`${caseAddress}/marks`);
    address = caseAddress;
    placing = undefined;
    suggested = about.suggested_s;
    show(answer);
    if (suggested.length && player.time < 0.01) goTo(suggested[0]);
  },

  draw() {
    for (const each of followed.filter(showing)) picture.box(each.box, each.tool, "#56B4E9", 2, true);
    for (const mark of marks.filter(showing)) {
      if (mark.box) picture.box(mark.box, mark.tool, "#F0E442", 3);
      else picture.text([0, 0], "Marked: no instrument", "#F0E442");
    }
    if (drag) picture.box(boxOf(drag), toolField.value, "white", 2, true);
    if (placing) {
      picture.box(boxOf(placing.corners), toolField.value, "white", 2, true);
      picture.dot(placing.corners[placing.corner], "#F0E442");
    }
  },

  // While a box is being placed it takes these keys, and true is returned.
  takes(key, isFine) {
    if (!placing) return false;
    if (key in ARROWS) nudge(ARROWS[key], isFine ? NUDGE.fine : NUDGE.far);
    else if (key === "enter") acceptCorner();
    else if (key === "escape") {
      placing = undefined;
      say("");
    } else return false;
    return true;
  },

  press(place) {
    if (!player.hasPicture) return;
    player.pause();
    toolField.blur();
    placing = undefined;
    drag = [place, place];
  },

  move(place) {
    if (drag) drag[1] = place;
  },

  release() {
    if (!drag) return;
    const box = boxOf(drag);
    drag = undefined;
    if (!isTiny(box)) finish(box);
  },

  keys: { t: "name", b: "box", n: "next", p: "previous", e: "empty", f: "follow" },

  actions: {
    name() {
      toolField.focus();
      toolField.select();
    },
    box() {
      if (!toolName()) return askForName();
      player.pause();
      const box = marks.findLast((mark) => mark.box)?.box ?? FIRST_BOX;
      placing = { corner: 0, corners: [box.slice(0, 2), box.slice(2)] };
      tellPlace();
    },
    next: () => goTo(suggestedTimes().find((time) => time > player.time + 0.01)),
    previous: () => goTo(suggestedTimes().findLast((time) => time < player.time - 0.01)),
    empty: () => add({ time_s: player.time }),
    undo: () => remove(marks.at(-1)),
    async follow() {
      say("Following the marks…");
      show(marks, await ask(`${address}/followed`));
      say(`Followed over ${new Set(followed.map((each) => each.frame)).size} frames. Play to check the dashed boxes.`);
    },
  },
};
