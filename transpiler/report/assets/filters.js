
// Filters and sorts a section's items, as the address says.

const factsOf = new Map(all("[data-item]").map((item) => [item, JSON.parse(item.dataset.item)]));
const firstOrder = new Map(all("table[id] > tbody").map((body) => [body, [...body.rows]]));

const searchWords = (state) => (state.get("q") ?? "").toLowerCase().replace(/\(\)/g, "").split(/\s+/).filter(Boolean);
const has = (item, name, value) => [factsOf.get(item)[name]].flat().includes(value);

function filter(section, state) {
  const words = searchWords(state);
  const chosen = [];
  let items = all("[data-item]", section);
  for (const item of items) item.hidden = true;
  for (const select of all("[data-filter]", section)) {
    const { filter: name, default: usual } = select.dataset;
    select.value = state.get(name) ?? "";
    if (select.selectedIndex < 0) select.value = "";
    // One with a default chooses which list this is. The others narrow that list.
    if (usual) items = items.filter((item) => has(item, name, select.value || usual));
    else if (select.value) chosen.push([name, select.value]);
  }
  for (const chip of all("[data-chip]", section)) {
    const value = state.get(chip.dataset.chip);
    chip.hidden = !value;
    chip.textContent = `${value} ✕`;
    if (value) chosen.push([chip.dataset.chip, value]);
  }
  for (const item of items) {
    const text = `${item.dataset.words ?? ""} ${item.textContent}`.toLowerCase();
    item.hidden = !(chosen.every(([name, value]) => has(item, name, value)) && words.every((word) => text.includes(word)));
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

// `order` is a column's key, with a minus in front for the largest first.
function sort(table, order) {
  if ((table.dataset.order ?? "") === order) return;
  table.dataset.order = order;
  const [body] = table.tBodies;
  const rows = [...firstOrder.get(body)];
  for (const button of all("[data-sort]", table)) {
    const head = button.parentElement;
    const sign = order === button.dataset.sort ? 1 : order === `-${button.dataset.sort}` ? -1 : 0;
    head.ariaSort = sign ? (sign > 0 ? "ascending" : "descending") : null;
    const value = (row) => row.cells[head.cellIndex].dataset.value ?? row.cells[head.cellIndex].textContent;
    const collator = new Intl.Collator("en", { numeric: true });
    if (sign) rows.sort((a, b) => sign * collator.compare(value(a), value(b)));
  }
  for (const row of rows) body.append(row);
}

// Names start from A, and figures from the largest.
function nextOrder(button) {
  const key = button.dataset.sort;
  const [first, second] = key === "name" ? [key, `-${key}`] : [`-${key}`, key];
  return button.closest("table").dataset.order === first ? second : first;
}
