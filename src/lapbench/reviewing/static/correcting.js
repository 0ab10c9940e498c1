// The mode in which tracks are corrected.

import { answerOf, ask, clock, element, find, inTurn, say } from "./common.js";
import { picture, player } from "./player.js";
import { timeline } from "./timeline.js";

const TRAIL_S = 2;
// Boxes are fetched for so long a stretch at a time.
const CHUNK_S = 30;
const MOST_MOMENTS_LISTED = 200;
const onlyHere = find("#only-here");

let address, shown, chunks, selected, excludingFrom;
// The place in the list of the moment that is being looked at, and whether an edit has just settled it.
let momentPlace, settled;

const laneOf = (number) => shown.lanes.find((lane) => lane.number === number);

function choose(number, here = false) {
  selected = laneOf(number) ? number : undefined;
  onlyHere.checked = here;
  find("#selected").textContent = laneOf(selected)?.name ?? "none chosen";
  timeline.highlight(selected);
}

function highlightMoment() {
  [...find("#moments").children].forEach((item, place) => {
    item.ariaCurrent = String(place === momentPlace && !settled);
    if (place === momentPlace) item.parentElement.scrollTop = item.offsetTop - item.parentElement.offsetTop - 40;
  });
}

function goToMoment(place) {
  if (!shown.moments.length) return say("There is no doubtful moment.");
  momentPlace = (place + shown.moments.length) % shown.moments.length;
  settled = false;
  const moment = shown.moments[momentPlace];
  player.pause();
  player.seek(moment.at_s);
  choose(moment.track, true);
  highlightMoment();
  say(`${clock(moment.start_s)}: ${moment.text}.`);
}

function showLanes() {
  const leftOut = Object.entries(shown.left_out).map(([reason, spans]) => ({ name: `Left out: ${reason}`, layers: { "left-out": spans } }));
  const tracks = shown.lanes.map((lane) => {
    const doubt = shown.moments.filter((each) => each.track === lane.number).map((each) => [each.start_s, each.end_s]);
    return { ...lane, layers: { gap: lane.appearances, seen: lane.seen, doubt }, choose: () => choose(lane.number) };
  });
  timeline.show([...leftOut, ...tracks]);
}

function show(answer) {
  shown = answer;
  chunks = new Map();
  player.tracksEnd = shown.end_s;
  player.setShape(...shown.size);
  showLanes();
  choose(selected, onlyHere.checked);
  Object.assign(find("#distrust"), { hidden: !shown.distrust, textContent: `This case cannot be trusted. ${shown.distrust}` });
  find("#moment-count").textContent = `(${shown.moments.length})`;
  const moments = shown.moments.slice(0, MOST_MOMENTS_LISTED).map((moment, place) => {
    const onclick = () => inTurn(() => goToMoment(place));
    return element("li", {}, element("button", { onclick }, `${clock(moment.start_s)} ${moment.text}`));
  });
  find("#moments").replaceChildren(...moments);
  highlightMoment();
  const row = (cells) => element("tr", {}, ...cells.map((text) => element("td", {}, text)));
  find("#figures").replaceChildren(...shown.figures.map(row));
  find("#coverage").textContent = shown.coverage;
  find("#corrections").replaceChildren(...shown.corrections.map((text) => element("li", {}, text)));
}

async function send(path, body) {
  say("Saving…");
  const before = shown.moments.length;
  try {
    const answer = await ask(`${address}/${path}`, { revision: shown.revision, ...body });
    settled ||= answer.moments.length < before;
    show(answer);
  } catch (error) {
    if (error.status === 409) show(await ask(`${address}/tracks`));
    throw error;
  }
  say(path === "undo" ? "Undone, and saved." : `Saved. ${shown.corrections.at(-1)}.`);
}

// The chosen track, with the stretch of it that an edit acts on.
function target() {
  const lane = laneOf(selected);
  if (!lane) throw new Error("Choose a track first: click it, or press ↓.");
  if (!onlyHere.checked) return { track: selected };
  const span = lane.appearances.find(([start, end]) => start - shown.step_s <= player.time && player.time <= end);
  if (!span) throw new Error(`The ${lane.name} is not in view at the playhead.`);
  return { track: selected, start_s: span[0], end_s: span[1] };
}

function stepTrack(step) {
  const place = shown.lanes.indexOf(laneOf(selected));
  choose(shown.lanes.at(place < 0 ? Math.min(step, 0) : (place + step) % shown.lanes.length)?.number);
}

function setExcluding(time) {
  excludingFrom = time;
  find("#exclude").textContent = time === undefined ? "Exclude from here" : `Exclude ${clock(time)} to here`;
}

// The boxes around the playhead: rows of time, track, four corners and the tip.
function nearbyRows() {
  const number = Math.floor(player.time / CHUNK_S);
  const known = chunks;
  for (const wanted of [number, number + 1].filter((each) => !known.has(each))) {
    known.set(wanted, []);
    const [start, end] = [Math.max(wanted * CHUNK_S - TRAIL_S, 0), (wanted + 1) * CHUNK_S + 1];
    ask(`${address}/points/${start}/${end}`).then((rows) => known.set(wanted, rows), (error) => say(error.message, true));
  }
  return known.get(number).filter(([time]) => time > player.time - TRAIL_S && time <= player.time + 0.001);
}

// For each track in view: its box and its trail, in fractions of the picture.
function inView() {
  const byTrack = new Map();
  for (const [time, track, ...pixels] of nearbyRows()) {
    const [x1, y1, x2, y2, x, y] = pixels.map((value, at) => value / shown.size[at % 2]);
    const before = byTrack.get(track);
    const trail = before && time - before.time < 1.5 * shown.step_s ? before.trail : [];
    trail.push([x, y]);
    byTrack.set(track, { time, lane: laneOf(track), box: [x1, y1, x2, y2], trail });
  }
  return [...byTrack.values()].filter(({ time }) => player.time - time < 1.45 * shown.step_s);
}

export const correcting = {
  get step() {
    return shown.step_s;
  },

  async open(caseAddress) {
    const answer = await ask(`${caseAddress}/tracks`);
    address = caseAddress;
    selected = undefined;
    momentPlace = -1;
    settled = false;
    setExcluding(undefined);
    show(answer);
    if (shown.moments.length) goToMoment(0);
  },

  draw() {
    for (const { lane, box, trail } of inView()) {
      picture.line(trail, lane.colour, 2);
      picture.box(box, lane.name, lane.colour, lane.number === selected ? 4 : 1.5);
      picture.dot(trail.at(-1), lane.colour);
    }
    for (const [reason, spans] of Object.entries(shown.left_out)) {
      if (spans.some(([start, end]) => start <= player.time && player.time < end)) picture.text([0, 0], `Left out: ${reason}`, "white");
    }
  },

  press([x, y]) {
    const area = ({ box: [x1, y1, x2, y2] }) => (x2 - x1) * (y2 - y1);
    const hit = inView().filter(({ box: [x1, y1, x2, y2] }) => x1 <= x && x <= x2 && y1 <= y && y <= y2);
    if (hit.length) choose(hit.sort((a, b) => area(a) - area(b))[0].lane.number, onlyHere.checked);
  },

  keys: { n: "next", p: "previous", c: "confirm", d: "delete", delete: "delete", r: "rename", m: "merge", s: "split", x: "exclude", a: "scope", arrowdown: "nextTrack", arrowup: "previousTrack", escape: "cancel" },

  actions: {
    next: () => goToMoment(settled ? Math.max(momentPlace, 0) : momentPlace + 1),
    previous: () => goToMoment(Math.max(momentPlace, 0) - 1),
    nextTrack: () => stepTrack(1),
    previousTrack: () => stepTrack(-1),
    scope: () => (onlyHere.checked = !onlyHere.checked),
    cancel: () => setExcluding(undefined),
    undo: () => send("undo"),
    delete: () => send("edit", { action: "delete", ...target() }),
    confirm() {
      const moment = settled ? undefined : shown.moments[momentPlace];
      const isThatMoment = moment && moment.track === selected && onlyHere.checked && Math.abs(player.time - moment.at_s) < shown.step_s;
      const stretch = isThatMoment ? { track: selected, start_s: moment.start_s, end_s: moment.end_s } : target();
      return send("edit", { action: "confirm", ...stretch });
    },
    split: () => send("edit", { action: "split", ...target(), start_s: player.time }),
    async rename() {
      const stretch = target();
      find("#rename input").value = "";
      const name = await answerOf(find("#rename"));
      if (name !== null) await send("edit", { action: "rename", ...stretch, new_tool: name });
    },
    async merge() {
      const stretch = target();
      const others = shown.lanes.filter((lane) => lane.number !== selected);
      if (!others.length) throw new Error("There is no other track to merge this one into.");
      find("#merge select").replaceChildren(...others.map((lane) => new Option(lane.name, lane.number)));
      const into = await answerOf(find("#merge"));
      if (into === null) return;
      await send("edit", { action: "merge", ...stretch, into: Number(into) });
      choose(Number(into));
    },
    async exclude() {
      if (excludingFrom === undefined) {
        setExcluding(player.time);
        return say("Go to the other end of the stretch, and press X again. Esc cancels.");
      }
      const [start_s, end_s] = [excludingFrom, player.time].map((time) => Math.floor(time * 100) / 100).sort((a, b) => a - b);
      setExcluding(undefined);
      await send("edit", { action: "exclude", start_s, end_s });
    },
  },
};
