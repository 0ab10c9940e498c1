// Lanes of spans over a stretch of the video's time, with the playhead.

import { clock, element, find } from "./common.js";
import { player } from "./player.js";

const SVG = "http://www.w3.org/2000/svg";
const SHORTEST_VIEW_S = 5;
// Where each kind of span lies in its lane, as its top and its height.
const BANDS = { gap: [0.48, 0.04], seen: [0.15, 0.7], doubt: [0.55, 0.45] };
const root = find("#timeline");
let zoom = 1;
let view = { start: 0, length: 0 };

function bar(layers, onClick) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("preserveAspectRatio", "none");
  for (const [kind, spans] of Object.entries(layers)) {
    const [top, height] = BANDS[kind] ?? [0.1, 0.8];
    const path = svg.appendChild(document.createElementNS(SVG, "path"));
    path.setAttribute("class", kind);
    path.setAttribute("d", spans.map(([start, end]) => `M${start} ${top}H${end}v${height}H${start}z`).join(""));
  }
  const made = element("div", { className: "bar" }, svg);
  made.onpointerdown = made.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    const box = made.getBoundingClientRect();
    player.seek(view.start + (view.length * (event.clientX - box.left)) / box.width);
    if (event.type === "pointerdown") onClick?.();
  };
  return made;
}

export const timeline = {
  // Each lane has a `name` and `layers` of spans by kind, and if it is a track `number`, `colour` and `choose`.
  show(lanes) {
    const axis = bar({});
    axis.replaceChildren();
    const rows = lanes.map((lane) => {
      const label = element(lane.choose ? "button" : "span", { title: lane.name, onclick: lane.choose }, lane.name);
      if (lane.colour) {
        label.prepend(element("i"));
        label.firstChild.style.background = lane.colour;
      }
      const row = element("div", { className: "lane" }, label, bar(lane.layers, lane.choose));
      if (lane.choose) row.dataset.track = lane.number;
      return row;
    });
    root.replaceChildren(element("div", { className: "lane axis" }, element("span"), axis), ...rows);
    view = { ...view, length: 0 };
  },

  highlight(track) {
    for (const row of root.querySelectorAll("[data-track]")) {
      row.ariaCurrent = String(row.dataset.track === String(track));
      if (row.ariaCurrent === "true" && root.scrollHeight > root.clientHeight) row.scrollIntoView({ block: "nearest" });
    }
  },

  zoomBy(factor) {
    zoom = Math.max(1, Math.min(zoom * factor, player.end / SHORTEST_VIEW_S));
  },

  // Moves the playhead, and the view with it once it leaves that.
  follow() {
    const length = player.end / zoom;
    const time = Math.min(player.time, player.end);
    if (length !== view.length || time < view.start || time > view.start + length) {
      view = { start: Math.max(0, Math.min(time - length / 2, player.end - length)), length };
      for (const svg of root.querySelectorAll("svg")) svg.setAttribute("viewBox", `${view.start} 0 ${length} 1`);
      const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => element("span", {}, clock(view.start + share * length)));
      root.querySelector(".axis .bar")?.replaceChildren(...ticks);
    }
    root.style.setProperty("--playhead", `${(100 * (time - view.start)) / length}%`);
  },
};
