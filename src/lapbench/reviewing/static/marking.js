// The mode in which instruments are marked, to train a detector on.

import { ask, clock, element, find, inTurn, say } from "./common.js";
import { picture, player } from "./player.js";
import { timeline } from "./timeline.js";

// A smaller drag, as a share of the picture's side, was a click.
const SMALLEST_BOX = 0.01;
const SUGGESTIONS = 10;
const toolField = find("#tool");

let address, suggested, marks, followed, drag;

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
  },

  press(place) {
    if (!player.hasPicture) return;
    player.pause();
    toolField.blur();
    drag = [place, place];
  },

  move(place) {
    if (drag) drag[1] = place;
  },

  release() {
    if (!drag) return;
    const mark = { time_s: player.time, box: boxOf(drag), tool: toolField.value.trim() };
    drag = undefined;
    if (Math.min(mark.box[2] - mark.box[0], mark.box[3] - mark.box[1]) < SMALLEST_BOX) return;
    if (mark.tool) return inTurn(() => add(mark));
    say("Type the instrument's name first, and then draw its box.", true);
    toolField.focus();
  },

  keys: { n: "next", p: "previous", e: "empty", f: "follow" },

  actions: {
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
