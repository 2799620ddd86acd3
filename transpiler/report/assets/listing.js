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

let cells = { old: [], new: [] }; // of the open file, if it is a notebook: the lines of their headings

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed.textContent), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A notebook's lines count from the top of each cell, as in Jupyter and in the terminal.
function lineLabel(headings, line) {
  if (headings.includes(line) || headings.includes(line + 1)) return "";
  return line - (headings.findLast((heading) => heading < line) ?? 0);
}

function side(name, line, pieces) {
  const coloured = (piece) => (piece[0] === " " ? piece.slice(1) : element("span", piece[0], piece.slice(1)));
  const cell = element("div", name);
  for (const piece of pieces) cell.append(coloured(piece));
  if (line) Object.assign(cell.dataset, { line, label: lineLabel(cells[name], line) });
  return cell;
}

function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
}

function banner(path, finding) {
  const link = element("a", "code", finding.code);
  link.href = `#${new URLSearchParams({ view: "file", path, at: finding.at })}`;
  link.title = "Link to this finding";
  const text = finding.is_done
    ? [element("b", "done", "✓ Ported by hand: "), ...withCode(finding.message)]
    : [...withCode(finding.message), element("span", "quiet", " — ", ...withCode(finding.remedy))];
  if (finding.in_cell) text.push(element("span", "quiet", ` — line ${finding.line} of the file ${finding.in_cell}`));
  const made = element("div", `finding ${finding.is_done ? "good" : finding.severity}`, link, element("p", "", ...text));
  made.dataset.at = finding.at;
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
    if (portPieces || waiting[0]?.row <= line) made.append(...quietRows(quiet.splice(0)), row(data));
    else quiet.push(data);
    while (waiting[0]?.row <= line) made.append(banner(path, waiting.shift()));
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

// Returns the rows that hold every word, folded or not.
function markMatches(rows, words) {
  if (words.length) for (const fold of all(".fold", rows)) fold.click();
  for (const row of all(".row", rows)) {
    const holds = (cell) => words.every((word) => cell.textContent.toLowerCase().includes(word));
    row.classList.toggle("match", words.length > 0 && [...row.children].some(holds));
  }
  return all(".match", rows);
}

async function showFile(path, state) {
  const rows = byId("rows");
  if (rows.dataset.path !== path) {
    const packed = all("[data-listing]").find((script) => script.dataset.listing === path);
    rows.dataset.path = byId("file-name").textContent = path;
    byId("edited").hidden = !packed?.hasAttribute("data-edited");
    rows.replaceChildren();
    const listing = packed && (await unpack(packed));
    if (rows.dataset.path !== path) return; // another file was opened meanwhile
    cells = listing?.cells;
    rows.replaceChildren(listing ? listingRows(path, listing) : element("p", "empty", "This report has no such file."));
  }
  for (const cell of all(".marked", rows)) cell.classList.remove("marked");
  const words = searchWords(state);
  const matches = markMatches(rows, words);
  markLine(rows, ".old", state.get("line"));
  markLine(rows, ".new", state.get("port_line"));
  const banners = all(".finding", rows);
  const linked = banners.find((finding) => finding.dataset.at === state.get("at"));
  if (words.length) makeCurrent(matches[0], matches, "matching line");
  else makeCurrent(linked, openFindings(), "finding");
  if (history.state) scrollTo(0, history.state.scroll);
}

const openFindings = () => all("#rows .finding:not(.good)");

function makeCurrent(item, items, noun) {
  for (const other of all("#rows [aria-current]")) other.ariaCurrent = null;
  if (item) item.ariaCurrent = "true";
  item?.scrollIntoView({ block: "center" });
  const index = items.indexOf(item);
  byId("file-status").textContent = (index < 0 ? "" : `${index + 1} of `) + counted(items.length, noun);
  byId("next").hidden = byId("previous").hidden = !items.length;
}

// Through the lines that match the search, or without one through the findings that are left.
function stepThroughFile(step) {
  const current = document.querySelector("#rows [aria-current]");
  const matches = all("#rows .match");
  if (searchWords(readState()).length) return makeCurrent(neighbour(matches, current, step), matches, "matching line");
  const links = new Map(openFindings().map((finding) => [finding.dataset.at, finding.firstChild.href]));
  const next = neighbour([...links.keys()], current?.dataset.at, step);
  if (!next) return;
  history.replaceState(null, "", links.get(next));
  show();
}

function neighbour(items, current, step) {
  const index = items.indexOf(current);
  return index < 0 ? items.at(Math.min(step, 0)) : items.at((index + step) % items.length);
}
