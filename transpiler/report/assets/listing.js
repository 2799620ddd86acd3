"use strict";
// One file, source and port side by side. The user's text only ever becomes text nodes.

const CONTEXT_LINES = 6;

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

async function unpack(path) {
  const packed = all("[data-listing]").find((script) => script.dataset.listing === path);
  if (!packed) return null;
  const bytes = Uint8Array.from(atob(packed.textContent), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function side(name, line, pieces) {
  const coloured = (piece) => (piece[0] === " " ? piece.slice(1) : element("span", piece[0], piece.slice(1)));
  const cell = element("div", name);
  for (const piece of pieces) cell.append(coloured(piece));
  if (line) cell.dataset.line = line;
  return cell;
}

function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
}

function banner(path, finding) {
  const at = `${finding.line}:${finding.column}:${finding.code}`;
  const link = element("a", "code", finding.code);
  link.href = `#${new URLSearchParams({ view: "file", path, at })}`;
  link.title = "Link to this finding";
  const remedy = element("span", "quiet", " — ", ...withCode(finding.remedy));
  const made = element("div", `finding ${finding.severity}`, link, element("p", "", ...withCode(finding.message), remedy));
  made.dataset.at = at;
  return made;
}

function row([line, portLine, pieces, portPieces]) {
  const cells = [side("old", line, pieces), side("new", portLine, portPieces ?? pieces)];
  return element("div", portPieces ? "row changed" : "row", ...cells);
}

// A long run of rows with nothing to see is folded, and built only when it is asked for.
function quietRows(rows) {
  if (rows.length <= 4 * CONTEXT_LINES) return rows.map(row);
  const folded = rows.slice(CONTEXT_LINES, -CONTEXT_LINES);
  const button = element("button", "fold", `Show ${counted(folded.length, "unchanged line")}`);
  button.addEventListener("click", () => {
    for (const data of folded) button.before(row(data));
    button.remove();
  });
  return [...rows.slice(0, CONTEXT_LINES).map(row), button, ...rows.slice(-CONTEXT_LINES).map(row)];
}

function listingRows(path, { rows, findings }) {
  const made = document.createDocumentFragment();
  const waiting = [...findings];
  const quiet = [];
  for (const data of rows) {
    const [line, , , portPieces] = data;
    if (portPieces || waiting[0]?.line <= line) made.append(...quietRows(quiet.splice(0)), row(data));
    else quiet.push(data);
    while (waiting[0]?.line <= line) made.append(banner(path, waiting.shift()));
  }
  made.append(...quietRows(quiet), ...waiting.map((finding) => banner(path, finding)));
  return made;
}

function markLine(rows, side, line) {
  if (!line) return;
  const find = () => all(side, rows).find((cell) => cell.dataset.line === line);
  if (!find()) for (const fold of all(".fold", rows)) fold.click();
  find()?.classList.add("marked");
  find()?.parentElement.scrollIntoView({ block: "center" });
}

async function showFile(path, state) {
  const rows = byId("rows");
  if (rows.dataset.path !== path) {
    rows.dataset.path = byId("file-name").textContent = path;
    rows.replaceChildren();
    const listing = await unpack(path);
    if (rows.dataset.path !== path) return; // another file was opened meanwhile
    rows.replaceChildren(listing ? listingRows(path, listing) : element("p", "empty", "This report has no such file."));
  }
  for (const cell of all(".marked", rows)) cell.classList.remove("marked");
  markLine(rows, ".old", state.get("line"));
  markLine(rows, ".new", state.get("port_line"));
  const banners = all(".finding", rows);
  const index = banners.findIndex((finding) => finding.dataset.at === state.get("at"));
  banners.forEach((finding, number) => (finding.ariaCurrent = number === index ? "true" : null));
  banners[index]?.scrollIntoView({ block: "center" });
  byId("file-status").textContent = (index < 0 ? "" : `${index + 1} of `) + counted(banners.length, "finding");
  byId("next").hidden = byId("previous").hidden = !banners.length;
}

function stepThroughFindings(step) {
  const banners = all("#rows .finding");
  const current = banners.find((finding) => finding.ariaCurrent)?.dataset.at;
  const links = new Map(banners.map((finding) => [finding.dataset.at, finding.firstChild.href]));
  const next = neighbour([...links.keys()], current, step);
  if (next) location.replace(links.get(next));
}

function neighbour(items, current, step) {
  const index = items.indexOf(current);
  return index < 0 ? items.at(Math.min(step, 0)) : items.at((index + step) % items.length);
}
