"use strict";

// A click on the timeline seeks the video.
for (const lane of document.querySelectorAll(".lane[data-end]")) {
  lane.onclick = (click) => {
    const box = lane.getBoundingClientRect();
    document.querySelector("video").currentTime = (lane.dataset.end * (click.clientX - box.left)) / box.width;
  };
}

// What is folded away is printed too, also in browsers that cannot do so by style.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});

// Empty cells and cases that cannot be trusted stay last, whichever way a table is sorted.
function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const isNumber = heading.classList.contains("number");
  const collator = new Intl.Collator("en", { numeric: true });
  const entries = [...heading.closest("table").tBodies[0].rows].map((row, place) => {
    const text = row.cells[heading.cellIndex].firstChild.textContent;
    const tier = row.classList.contains("untrusted") ? 2 : Number(text === "–");
    return { place, tier, text, value: parseFloat(text.replaceAll(",", "")) || 0 };
  });
  entries.sort((a, b) => a.tier - b.tier || sign * (isNumber ? a.value - b.value : collator.compare(a.text, b.text)));
  for (const body of heading.closest("figure").querySelectorAll("tbody")) {
    const rows = [...body.rows];
    body.append(...entries.map((entry) => rows[entry.place]));
  }
}
for (const button of document.querySelectorAll("th button")) button.onclick = () => sortBy(button.parentElement);

function difference(first, second, alike) {
  if (!first || !second) return "–";
  const [[, a, errorA, comparable], [, b, errorB]] = [first, second];
  if (!alike) return "not compared";
  if (!comparable) return "not ranked";
  if (first[0] === second[0]) return "the same";
  const direction = b > a ? "higher" : "lower";
  if (errorA === null || errorB === null) return direction;
  const beyond = Math.abs(b - a) > Math.abs(a * errorA) + Math.abs(b * errorB);
  return beyond ? `${direction}, by more than the error` : "within the error";
}

function addRow(part, cells) {
  const row = part.insertRow();
  cells.forEach((content, column) => {
    const cell = row.appendChild(document.createElement(column && part.tagName === "TBODY" ? "td" : "th"));
    if (column === 1 || column === 2) cell.className = "number";
    cell.append(content);
  });
}

function compare(panel, cases) {
  const pair = [...panel.querySelectorAll("select")].map((select) => cases[select.selectedIndex]);
  const warnings = [...new Set(pair.map((each) => each.warning).filter(Boolean))];
  if (pair[0].basis !== pair[1].basis) warnings.push(`These were not measured alike: ${pair[0].basis}; ${pair[1].basis}.`);
  Object.assign(panel.querySelector(".banner"), { hidden: !warnings.length, textContent: warnings.join(" ") });
  const [head, body] = panel.querySelectorAll("thead, tbody");
  head.replaceChildren();
  body.replaceChildren();
  addRow(head, ["Figure", pair[0].name, pair[1].name, "The second is"]);
  const [first, second] = pair.map((each) => new Map(each.figures));
  for (const label of new Set([...first.keys(), ...second.keys()])) {
    const [a, b] = [first.get(label), second.get(label)];
    addRow(body, [label, a?.[0] ?? "–", b?.[0] ?? "–", difference(a, b, !warnings.length)]);
  }
  const maps = pair.map((each) => Object.assign(new Image(), { src: each.heatMap, alt: `Heat map of ${each.name}` }));
  addRow(body, ["Where the instruments were", ...maps, ""]);
}

const panel = document.getElementById("comparison");
if (panel) {
  const cases = JSON.parse(panel.querySelector("script").textContent);
  panel.onchange = () => compare(panel, cases);
  compare(panel, cases);
}
