
// Sections, history and keys. All state is in the address, so every view can be linked to.

const sections = all("main > section");
const tabs = all("nav a");
const stops = all("main :is(a, summary)");
const readState = () => new URLSearchParams(location.hash.slice(1));
const currentSection = () => sections.find((section) => !section.hidden);
const lastSpots = new Map(); // by address, for the tabs to return to

// A browser may deny storage to a page, and then only a reload forgets.
function stored(storage, key, value) {
  try {
    if (value) window[storage].setItem(key, value);
    return window[storage].getItem(key);
  } catch {
    return null;
  }
}

function show() {
  const state = readState();
  const shown = sections.find((section) => section.id === state.get("view")) ?? document.querySelector("[data-start]") ?? sections[0];
  if (shown.hidden) scrollTo(0, 0);
  for (const section of sections) section.hidden = section !== shown;
  for (const tab of tabs) {
    const views = tab.dataset.for.split(" ");
    tab.ariaCurrent = views.includes(shown.id) ? "page" : null;
    // A tab leads back to its section as it was left.
    const address = views[0] === state.get("view") ? location.hash : null;
    tab.hash = stored("sessionStorage", `${location.pathname} ${views[0]}`, address) ?? address ?? tab.hash;
  }
  byId("search").value = state.get("q") ?? "";
  if (shown.id === "file") return showFile(state.get("path") ?? "", state);
  if (shown.querySelector("[data-filter]")) filter(shown, state);
  for (const table of all("table[id]", shown)) sort(table, state.get(table.id) ?? "");
  const cause = byId(`cause-${state.get("cause")}`);
  if (history.state) returnTo(history.state);
  else if (cause) {
    cause.open = true;
    cause.firstElementChild.focus();
    cause.scrollIntoView({ block: cause.offsetHeight > innerHeight * 0.8 ? "start" : "center" });
  }
}

// The browser would restore the scroll before the section is shown, and the focus never.
function rememberSpot(focused = document.activeElement) {
  const open = all("details[id][open]", currentSection()).map((details) => details.id);
  const spot = { scroll: scrollY, stop: stops.indexOf(focused), open };
  history.replaceState(spot, "");
  lastSpots.set(location.hash, spot);
}

function returnTo({ scroll, stop, open }) {
  for (const details of all("details[id]", currentSection())) details.open = open.includes(details.id);
  stops[stop]?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

function follow(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  rememberSpot(tabs.includes(link) ? lastStop : link);
  if (!tabs.includes(link)) return;
  event.preventDefault();
  if (link.hash !== location.hash) history.pushState(lastSpots.get(link.hash) ?? null, "", link.hash);
  show();
}

function change(name, value) {
  const section = currentSection();
  const canStay = section.id === "file" || section.querySelector("[data-filter]");
  const state = canStay ? readState() : new URLSearchParams({ view: "work" });
  for (const position of ["cause", "at", "line", "port_line"]) state.delete(position);
  if (value) state.set(name, value);
  else state.delete(name);
  history[canStay ? "replaceState" : "pushState"](null, "", `#${state}`);
  show();
}

function move(step) {
  if (currentSection().id === "file") return stepThroughFile(step);
  const visible = all("summary, a", currentSection()).filter((stop) => stop.checkVisibility());
  neighbour(visible, document.activeElement, step)?.focus();
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  stored("localStorage", THEME, root.dataset.theme);
}

const root = document.documentElement;
const THEME = "ms-port theme";
if (stored("localStorage", THEME)) root.dataset.theme = stored("localStorage", THEME);

const keys = { "/": () => byId("search").focus(), j: () => move(1), k: () => move(-1), t: switchTheme };
tabs.forEach((tab, index) => (keys[index + 1] = () => tab.click()));

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") event.target.blur();
    if (event.key === "Enter" && event.target.id === "search") {
      event.preventDefault();
      move(event.shiftKey ? -1 : 1);
    }
  } else if (Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});
let lastStop = null; // a click on a tab takes the focus from it
document.querySelector("main").addEventListener("focusin", (event) => (lastStop = event.target));
history.scrollRestoration = "manual";
addEventListener("click", follow);
addEventListener("popstate", show);
addEventListener("beforeunload", () => rememberSpot());
byId("search").addEventListener("input", (event) => change("q", event.target.value));
for (const select of all("[data-filter]")) select.addEventListener("change", () => change(select.dataset.filter, select.value));
for (const chip of all("[data-chip]")) chip.addEventListener("click", () => change(chip.dataset.chip, ""));
for (const button of all("[data-sort]")) button.addEventListener("click", () => change(button.closest("table").id, nextOrder(button)));
byId("theme").addEventListener("click", switchTheme);
byId("next").addEventListener("click", () => move(1));
byId("previous").addEventListener("click", () => move(-1));
// The header wraps at a width that depends on the project's name.
new ResizeObserver(([{ target }]) => root.style.setProperty("--header", `${target.offsetHeight}px`)).observe(document.querySelector("header"));
show();
