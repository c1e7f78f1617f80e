"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
data.plan ??= [];
const byId = (id) => document.getElementById(id);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const key = (a) => JSON.stringify([a.cluster, a.name]);
const distinct = (values) => [...new Set(values)];

// The states are ordered worst first. Each symbol distinguishes its state without relying on colour.
const states = { held: "✕", removed: "−", changed: "Δ", warned: "!", rendered: "", reused: "" };
const rank = (state) => Object.keys(states).indexOf(state);
const view = { words: [], states: new Set(), selected: null };

// Strings are appended as text nodes, so text from a repository is never parsed as HTML.
function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children) if (child) node.append(child);
  return node;
}

// linkData attaches the affected Applications to each finding and change, and computes each Application's states.
function linkData() {
  const applications = new Map(data.applications.map((a) => [key(a), a]));
  for (const change of data.changes) {
    for (const ref of change.applications) {
      if (!applications.has(key(ref))) {
        const element = ref.name.replace(`-${ref.cluster}`, "");
        applications.set(key(ref), { ...ref, element, status: change.action === "remove" ? "removed" : "reused", objects: 0 });
      }
    }
  }
  data.applications = [...applications.values()];
  for (const a of data.applications) {
    a.states = new Set([a.status]);
    a.text = `${a.name} ${a.cluster} ${a.element}`.toLowerCase();
  }
  const named = Map.groupBy(data.applications, (a) => a.name);
  const onCluster = Map.groupBy(data.applications, (a) => a.cluster);
  for (const f of data.findings) {
    const clusters = new Set(f.clusters);
    f.affected = f.applications.length
      ? f.applications.flatMap((name) => named.get(name) ?? []).filter((a) => clusters.has(a.cluster))
      : f.clusters.flatMap((name) => onCluster.get(name) ?? []);
    f.text = [f.state, f.rule, f.message, f.file, ...f.objects, ...f.clusters].join(" ").toLowerCase();
    if (!f.waiver && f.state !== "fixed" && f.severity === "warning" && f.applications.length) f.affected.forEach((a) => a.states.add("warned"));
  }
  for (const change of data.changes) {
    change.affected = change.applications.map((ref) => applications.get(key(ref)));
    change.text = [change.subject, ...(change.objects ?? []), ...change.lines].join(" ").toLowerCase();
    change.affected.forEach((a) => a.status === "removed" || a.states.add("changed"));
  }
  for (const group of data.plan) {
    group.affected = group.applications.map((ref) => applications.get(key(ref))).filter(Boolean);
    // A parent that the run didn't select has no cell, so its name must be found in the text.
    const unlisted = group.applications.filter((ref) => !applications.has(key(ref))).flatMap((ref) => [ref.name, ref.cluster]);
    group.text = [group.action, group.held ? "held" : "", group.object, ...unlisted].join(" ").toLowerCase();
    if (!group.held) group.affected.forEach((a) => a.status === "removed" || a.states.add("changed"));
  }
  for (const a of data.applications) a.state = Object.keys(states).find((state) => a.states.has(state));
}

// filter keeps an item if every search word is in its own text or in that of an Application it affects.
function filter() {
  const hasState = (a) => !view.states.size || [...view.states].some((state) => a.states.has(state));
  const missingWords = (words, text) => words.filter((word) => !text.includes(word));
  const applications = new Set(data.applications.filter((a) => hasState(a) && !missingWords(view.words, a.text).length));
  const keep = (item) => {
    const rest = missingWords(view.words, item.text);
    const affected = item.affected.filter((a) => hasState(a) && !missingWords(rest, a.text).length);
    affected.forEach((a) => applications.add(a));
    if (view.selected) return affected.includes(view.selected);
    return affected.length > 0 || (!item.affected.length && !rest.length && !view.states.size);
  };
  return { plan: data.plan.filter(keep), findings: data.findings.filter(keep), changes: data.changes.filter(keep), applications: [...applications] };
}

function drawGrid(applications) {
  const worst = (row) => row.reduce((least, a) => Math.min(least, rank(a.state)), rank("rendered"));
  const rows = [...Map.groupBy(applications, (a) => a.cluster)]
    .map(([name, row]) => ({ name, row, worst: worst(row) }))
    .sort((a, b) => a.worst - b.worst || a.name.localeCompare(b.name, "en", { numeric: true }));
  const columns = distinct(applications.map((a) => a.element)).sort();
  // If clusters share few elements, aligned columns would be mostly empty, so the cells wrap instead.
  const loose = columns.length > 200 || columns.length * rows.length > Math.max(2000, 4 * applications.length);
  const grid = byId("grid");
  grid.className = loose ? "loose" : "";
  grid.style.setProperty("--names", `${Math.min(28, rows.reduce((most, r) => Math.max(most, r.name.length), 4) + 2)}ch`);
  grid.replaceChildren();
  if (!loose && rows.length) {
    const heads = columns.map((name) => Object.assign(make("span", "", name), { title: name }));
    grid.append(make("div", "row heads", make("span", "name"), make("div", "cells", ...heads)));
  }
  for (const { name, row } of rows) {
    const cells = make("div", "cells");
    const byElement = Map.groupBy(row, (a) => a.element);
    const firsts = loose ? [] : columns.map((column) => byElement.get(column)?.shift());
    const others = [...byElement.values()].flat().sort((a, b) => rank(a.state) - rank(b.state));
    for (const a of firsts.concat(others)) cells.append(a ? cell(a) : make("i"));
    grid.append(make("div", "row", Object.assign(make("span", "name", name), { title: name }), cells));
  }
  byId("fleet-count").textContent = `${count(applications.length, "Application")} on ${count(rows.length, "cluster")}`;
}

function cell(a) {
  a.cell ??= Object.assign(make("button", a.state, states[a.state]), { title: `${a.name}: ${[...a.states].join(", ")}`, application: a });
  return a.cell;
}

function select(a) {
  view.selected?.cell.removeAttribute("aria-pressed");
  view.selected = a === view.selected ? null : a;
  const panel = byId("selected");
  panel.hidden = !view.selected;
  if (view.selected) {
    a.cell.setAttribute("aria-pressed", "true");
    const facts = [`on ${a.cluster}`, a.revision && `at ${a.revision}`, count(a.objects, "object"), a.reason && `rendered because ${a.reason}`];
    const clear = Object.assign(make("button", "plain", "Show all"), { onclick: () => select(null) });
    panel.replaceChildren(clear, make("span", `tag ${a.state}`, a.state), make("b", "", a.name), make("div", "faint", facts.filter(Boolean).join(" · ")));
  }
  drawLists(filter());
}

function names(noun, list) {
  if (list.length <= 4) return list.length > 0 && make("div", "faint", `${noun[0].toUpperCase()}${noun.slice(1)}${list.length > 1 ? "s" : ""}: ${list.join(", ")}`);
  return make("details", "", make("summary", "", count(list.length, noun)), make("p", "faint", list.join(", ")));
}

// A block is open in the first of the listed findings that has it.
function blockToPaste(f, listed) {
  if (f.block < 0 || f.waiver || f.state === "fixed") return null;
  const block = make("pre", "block", data.blocks[f.block]);
  return listed.find((other) => other.block === f.block) === f ? block : make("details", "", make("summary", "", "The same block as above"), block);
}

function findingCard(f, listed) {
  const position = f.file && f.file + (f.line ? `:${f.line}` : "") + (f.revision ? ` (revision ${f.revision})` : "");
  const severity = f.waiver ? "waived" : f.severity;
  return make("article", "",
    f.state && make("span", `tag ${{ new: "changed", existing: "existing", fixed: "rendered" }[f.state]}`, f.state),
    make("span", `tag ${f.state && f.state !== "new" ? "existing" : severity}`, severity), make("b", "", f.rule), position && make("code", "faint", ` ${position}`),
    make("p", "", f.message), f.values && make("p", "", `Got ${f.values.join(", ")}`),
    (f.waiver || f.remedy) && make("p", "faint", f.waiver || f.remedy), blockToPaste(f, listed),
    names("object", f.objects), f.applications.length ? names("Application", f.applications) : names("cluster", f.clusters));
}

function planCard(group) {
  return make("article", "",
    make("span", `tag ${group.action}`, group.action), group.held && make("span", "tag held", "held"), make("b", "", group.object),
    names("Application", distinct(group.applications.map((ref) => ref.name).filter(Boolean))),
    names("cluster", distinct(group.applications.map((ref) => ref.cluster))));
}

function changeCard(change) {
  const lines = change.lines.map((line) => make("div", { "+": "plus", "-": "minus" }[line[0]], line));
  return make("article", "",
    make("span", `tag ${change.action}`, change.action), change.existing && make("span", "tag existing", "existing"), make("b", "", change.subject),
    change.objects && names("object", change.objects),
    change.names && names("Application", change.names),
    names("cluster", distinct(change.applications.map((ref) => ref.cluster))), lines.length > 0 && make("pre", "", ...lines));
}

function drawList(id, items, all, card) {
  const page = 40;
  const list = byId(id);
  const more = (from) => {
    list.append(...items.slice(from, from + page).map((item) => card(item, items)));
    if (from + page >= items.length) return;
    const button = make("button", "plain", `Show more (${items.length - from - page} left)`);
    button.onclick = () => (button.remove(), more(from + page));
    list.append(button);
  };
  list.replaceChildren(items.length ? "" : make("span", "faint", all.length ? "None that match." : "None."));
  more(0);
  byId(`${id}-count`).textContent = items.length === all.length ? all.length : `${items.length} of ${all.length}`;
}

function drawLists({ plan, findings, changes }) {
  drawList("plan", plan, data.plan, planCard);
  drawList("findings", findings, data.findings, findingCard);
  drawList("changes", changes, data.changes, changeCard);
}

function draw() {
  const kept = filter();
  drawGrid(kept.applications);
  drawLists(kept);
}

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// drawPipeline draws a row for each task, with its node in the graph, its name and a timing bar.
function drawPipeline() {
  const [rowHeight, step] = [40, 16];
  const points = new Map();
  const tasks = data.tasks.filter((task) => task.status !== "off");
  for (const [row, task] of tasks.entries()) {
    const above = (task.after ?? []).map((name) => points.get(name)).filter(Boolean);
    points.set(task.name, { x: Math.max(8 - step, ...above.map((p) => p.x)) + step, y: (row + 0.5) * rowHeight, above, status: task.status });
  }
  const graph = shape("svg", { width: Math.max(0, ...[...points.values()].map((p) => p.x)) + 8, height: tasks.length * rowHeight });
  graph.style.gridRow = `1 / span ${Math.max(1, tasks.length)}`;
  for (const to of points.values()) {
    for (const from of to.above) graph.prepend(shape("path", { d: `M${from.x} ${from.y}V${to.y - 8}q0 8 8 8H${to.x}` }));
    graph.append(shape("circle", { cx: to.x, cy: to.y, r: 6, class: to.status }));
  }
  const ran = tasks.filter((task) => task.started);
  const start = Math.min(...ran.map((task) => Date.parse(task.started)));
  const offset = (task) => (task.started ? (Date.parse(task.started) - start) / 1000 : 0);
  const span = Math.max(0.001, ...ran.map((task) => offset(task) + task.seconds));
  const table = make("div", "task", graph);
  for (const task of tasks) {
    const bar = task.started && make("div", task.status);
    if (bar) Object.assign(bar.style, { marginLeft: `${(99 * offset(task)) / span}%`, width: `${(99 * task.seconds) / span}%` });
    const label = make("div", "label", make("div", "", `${task.kind} `, make("b", "", task.name)), make("div", "faint", task.summary));
    label.title = `${task.status}: ${task.summary}`;
    table.append(label, make("div", "track", bar), make("span", "time", task.started ? `${task.seconds.toFixed(2)} s` : task.status));
  }
  byId("pipeline").append(table);
}

function drawFilters() {
  for (const state of Object.keys(states)) {
    const total = data.applications.filter((a) => a.states.has(state)).length;
    if (!total) continue;
    const button = make("button", state, `${state} ${total.toLocaleString("en")}`);
    button.setAttribute("aria-pressed", "false");
    button.onclick = () => {
      if (!view.states.delete(state)) view.states.add(state);
      button.setAttribute("aria-pressed", view.states.has(state));
      draw();
    };
    byId("filters").append(button);
  }
}

linkData();
drawFilters();
drawPipeline();
draw();
for (const note of data.notes ?? []) {
  const shown = note.names.slice(0, 30).join(", ") + (note.names.length > 30 ? ` and ${note.names.length - 30} more` : "");
  byId("notes").append(make("p", "faint", `${note.title}: ${shown}`));
}
byId("grid").onclick = (event) => event.target.application && select(event.target.application);
byId("search").oninput = (event) => {
  view.words = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
  cancelAnimationFrame(view.frame);
  view.frame = requestAnimationFrame(draw);
};
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
