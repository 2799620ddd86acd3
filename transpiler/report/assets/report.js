
// Sections, filters and keys. All state is in the address, so every view can be linked to.

const sections = all("main > section");
const readState = () => new URLSearchParams(location.hash.slice(1));
const currentSection = () => sections.find((section) => !section.hidden);

function show() {
  const state = readState();
  const shown = sections.find((section) => section.id === state.get("view")) ?? document.querySelector("[data-start]") ?? sections[0];
  if (shown.hidden) scrollTo(0, 0);
  for (const section of sections) section.hidden = section !== shown;
  for (const tab of all("nav a")) tab.ariaCurrent = tab.dataset.for.split(" ").includes(shown.id) ? "page" : null;
  byId("search").value = state.get("q") ?? "";
  if (shown.id === "file") showFile(state.get("path") ?? "", state);
  else if (shown.querySelector("[data-filter]")) filter(shown, state);
  const cause = byId(`cause-${state.get("cause")}`);
  if (cause) {
    cause.open = true;
    cause.firstElementChild.focus();
    cause.scrollIntoView({ block: cause.offsetHeight > innerHeight * 0.8 ? "start" : "center" });
  }
}

function filter(section, state) {
  const words = (state.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const selects = all("[data-filter]", section);
  for (const select of selects) select.value = state.get(select.dataset.filter) ?? "";
  const chosen = selects.filter((select) => select.value);
  const items = all("[data-item]", section);
  for (const item of items) {
    const text = `${item.dataset.words ?? ""} ${item.textContent}`.toLowerCase();
    const fits = (select) => item.dataset[select.dataset.filter].split(" ").includes(select.value);
    item.hidden = !(chosen.every(fits) && words.every((word) => text.includes(word)));
  }
  const total = items.filter((item) => !item.hidden).length;
  for (const group of all("[data-group]", section)) {
    const count = all("[data-item]:not([hidden])", group).length;
    group.hidden = !count;
    if (group.matches("details")) {
      group.querySelector(".count").textContent = count.toLocaleString("en");
      if (total <= 20) group.open = count > 0;
    }
  }
  const status = section.querySelector("[role=status]");
  status.textContent = (total < items.length ? `${total.toLocaleString("en")} of ` : "") + counted(items.length, status.dataset.noun);
  section.querySelector(".empty").hidden = total > 0;
}

function change(name, value) {
  const canFilter = currentSection().querySelector("[data-filter]");
  const state = canFilter ? readState() : new URLSearchParams({ view: "work" });
  state.delete("cause");
  if (value) state.set(name, value);
  else state.delete(name);
  history[canFilter ? "replaceState" : "pushState"](null, "", `#${state}`);
  show();
}

function move(step) {
  if (currentSection().id === "file") return stepThroughFindings(step);
  const stops = all("summary, a", currentSection()).filter((stop) => stop.checkVisibility());
  neighbour(stops, document.activeElement, step)?.focus();
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

const keys = { "/": () => byId("search").focus(), j: () => move(1), k: () => move(-1), t: switchTheme };
all("nav a").forEach((tab, index) => (keys[index + 1] = () => tab.click()));

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") event.target.blur();
    if (event.key === "Enter" && event.target.id === "search") {
      event.preventDefault();
      move(1);
    }
  } else if (Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});
addEventListener("hashchange", show);
byId("search").addEventListener("input", (event) => change("q", event.target.value));
for (const select of all("[data-filter]")) select.addEventListener("change", () => change(select.dataset.filter, select.value));
byId("theme").addEventListener("click", switchTheme);
byId("next").addEventListener("click", () => move(1));
byId("previous").addEventListener("click", () => move(-1));
show();
