// The table, a page at a time, with its search and its sorting. Names are only ever text nodes.

const PAGE_ROWS = 20;

function made(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// As the `bar` macro of the templates draws it.
function whiskered(value, range, full) {
  const [width, low, high] = [value, ...range].map((end) => `${100 * Math.min(Math.max(end / full, 0), 1)}%`);
  const lines = [
    { x1: low, x2: high, y1: "50%", y2: "50%" },
    ...[low, high].map((x) => ({ x1: x, x2: x, y2: "100%" })),
  ].map((ends) => drawn("line", ends));
  const bar = drawn("rect", { class: "pale", width, height: "100%", rx: 2 });
  return drawn("svg", { class: "bar", "aria-hidden": true }, bar, drawn("g", { class: "whisker" }, ...lines));
}

function explore(listing) {
  const ids = ["listing", "search", "side", "exactly", "showing", "printed", "previous", "next"];
  const [table, search, side, exactly, showing, printed, previous, next] = ids.map((id) => document.getElementById(id));
  const charts = listing.data.chart && new RuleCharts(listing);
  const columns = Object.values(listing.columns);
  const drawnColumn = listing.columns.confidence ?? (listing.data.margins && listing.columns.support);
  const fullWidth = listing.columns.confidence ? 1 : listing.columns.support.values.reduce((a, b) => Math.max(a, b));
  let ordered = listing.ordered();
  let rows, start;

  function cell(column, row) {
    const element = column.names
      ? made("td", "whole-row", ...column.names(row).map((name) => made("bdi", "item", name)))
      : made("td", "number", column.text(row));
    if (column.detail?.(row)) element.append(" ", made("span", "margin detail", column.detail(row)));
    if (column === drawnColumn) element.append(whiskered(column.values[row], column.range(row), fullWidth));
    if (column === listing.columns.count && listing.data.doubtful?.[row]) {
      element.append(" ", made("span", "doubt", "near a threshold"));
    }
    element.dataset.label = column.title;
    return element;
  }

  function fill(shown) {
    const lines = [...shown].map((row) => made("tr", "", ...columns.map((column) => cell(column, row))));
    table.tBodies[0].replaceChildren(...lines);
  }

  function turnTo(first) {
    start = first;
    const shown = rows.slice(start, start + PAGE_ROWS);
    fill(shown);
    showing.textContent = rows.length
      ? `${whole(start + 1)} to ${whole(start + shown.length)} of ${whole(rows.length)}`
      : "Nothing matches this search.";
    const focused = document.activeElement;
    previous.disabled = start === 0;
    next.disabled = start + PAGE_ROWS >= rows.length;
    // A disabled button would drop the keyboard's place.
    if (focused.disabled) (focused === next ? previous : next).focus();
  }

  // Paper has no search box and no Next, so it gets every row, and says which they are.
  function fillForPrint() {
    const { noun } = table.dataset;
    const how = [exactly.checked && "as whole names", side?.selectedOptions[0].text].filter(Boolean);
    const which = search.value.trim()
      ? `${whole(rows.length)} of ${whole(listing.size)} ${noun} match the search for ${[`“${search.value.trim()}”`, ...how].join(", ")}.`
      : `There are ${whole(rows.length)} ${noun}.`;
    const most = listing.data.printed;
    const part = rows.length > most ? `The first ${whole(most)} are printed; ${noun}.csv has them all.` : "All are printed.";
    printed.textContent = `${which} ${part}`;
    fill(rows.slice(0, most));
  }

  function refresh() {
    const sides = side?.value ? [listing.sides[side.value]] : listing.sides;
    rows = listing.matching(ordered, search.value, sides, exactly.checked);
    turnTo(0);
    charts?.show(rows);
  }

  const headers = Object.entries(listing.columns).map(([name, column]) => {
    // Chromium leaves buttons out of a header that it repeats on each sheet.
    const titles = [made("button", "screen-only", column.title), made("span", "print-only", column.title)];
    const header = made("th", column.names ? "" : "number", ...titles);
    if (name === table.dataset.sort) header.ariaSort = name === "length" || column.isBestLow ? "ascending" : "descending";
    header.addEventListener("click", () => {
      const descending = header.ariaSort ? header.ariaSort === "ascending" : !column.names && !column.isBestLow;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = descending ? "descending" : "ascending";
      ordered = listing.ordered(column, descending);
      refresh();
    });
    return header;
  });
  table.tHead.rows[0].append(...headers);
  search.addEventListener("input", refresh);
  side?.addEventListener("change", refresh);
  exactly.addEventListener("change", refresh);
  addEventListener("beforeprint", fillForPrint);
  addEventListener("afterprint", () => turnTo(start));
  previous.addEventListener("click", () => turnTo(start - PAGE_ROWS));
  next.addEventListener("click", () => turnTo(start + PAGE_ROWS));
  refresh();
}

const embedded = document.getElementById("listing-data");
if (embedded) explore(new Listing(JSON.parse(embedded.textContent)));
