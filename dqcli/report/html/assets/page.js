// The page reads without this script, which adds the filters and the readings under the pointer.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [words, tag, shown, theme] = ["words", "tag", "shown", "theme"].map((id) =>
  document.getElementById(id),
);
const statuses = all(".tallies button");
const groups = all(".group").map((group) => ({
  group,
  count: group.querySelector(".count"),
  rows: all("[data-status]", group).map((row) => ({
    row,
    text: (row.querySelector("summary") ?? row).textContent.toLowerCase(),
  })),
}));

function filter() {
  const wanted = words.value.toLowerCase().split(/\s+/);
  const pressed = statuses.filter((button) => button.ariaPressed === "true").map((b) => b.value);
  const fits = ({ row: { dataset }, text }) =>
    (!pressed.length || pressed.includes(dataset.status)) &&
    (!tag.value || (dataset.tag ?? tag.value) === tag.value) &&
    wanted.every((word) => text.includes(word));
  let [found, total] = [0, 0];
  for (const { group, count, rows } of groups) {
    for (const each of rows) each.row.hidden = !fits(each);
    const own = rows.filter(({ row }) => !row.hidden).length;
    count.textContent = own.toLocaleString("en");
    group.hidden = !own;
    found += own;
    total += rows.length;
  }
  shown.value = found < total ? `${found.toLocaleString("en")} of ${total.toLocaleString("en")}` : "";
}

words.addEventListener("input", filter);
tag.addEventListener("change", filter);
for (const button of statuses) {
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    filter();
  });
}

for (const [id, open] of [["expand", true], ["collapse", false]]) {
  document.getElementById(id)?.addEventListener("click", () => {
    for (const entry of all(".entry:not([hidden])")) entry.open = open;
  });
}

theme.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
});

const cursor = document.createElementNS(all("svg")[0]?.namespaceURI, "path");
cursor.classList.add("cursor");
let restore = () => {};

document.addEventListener("pointermove", (event) => {
  restore();
  restore = () => {};
  const svg = event.target.closest?.(".chart svg");
  if (!svg) return;
  const figure = svg.parentElement;
  const readings = JSON.parse(figure.dataset.readings);
  const runs = JSON.parse(figure.closest(".body").dataset.runs);
  const [box, { width, height }] = [svg.getBoundingClientRect(), svg.viewBox.baseVal];
  const left = Number(figure.dataset.left);
  const step = (width - left) / runs.length;
  const x = ((event.clientX - box.left) * width) / box.width;
  const at = Math.max(0, Math.min(runs.length - 1, Math.floor((x - left) / step)));
  const [value, caption] = all("figcaption :is(b, small)", figure);
  const before = [value.textContent, caption.textContent];
  [value.textContent, caption.textContent] = [readings[at], runs[at]];
  cursor.setAttribute("d", `M${left + step * (at + 0.5)} 0v${height - 16}`);
  svg.prepend(cursor);
  restore = () => {
    [value.textContent, caption.textContent] = before;
    cursor.remove();
  };
});

for (const control of all(".scripted")) control.hidden = false;
