// The table, a page at a time, with its search and its sorting. Names are only ever text nodes.

const PAGE_ROWS = 20;

function made(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function explore(listing) {
  const [table, search, side, showing, previous, next] = ["listing", "search", "side", "showing", "previous", "next"].map(
    (id) => document.getElementById(id),
  );
  const charts = listing.data.chart && new RuleCharts(listing);
  const columns = Object.values(listing.columns);
  let ordered = listing.ordered();
  let rows, start;

  function turnTo(first) {
    start = first;
    const lines = [...rows.slice(start, start + PAGE_ROWS)].map((row) => {
      const cells = columns.map((column) =>
        column.names
          ? made("td", "", ...column.names(row).map((name) => made("bdi", "item", name)))
          : made("td", "number", column.text(row)),
      );
      return made("tr", "", ...cells);
    });
    table.tBodies[0].replaceChildren(...lines);
    showing.textContent = rows.length
      ? `${whole(start + 1)} to ${whole(start + lines.length)} of ${whole(rows.length)}`
      : "Nothing matches this search.";
    previous.disabled = start === 0;
    next.disabled = start + PAGE_ROWS >= rows.length;
  }

  function refresh() {
    rows = listing.matching(ordered, search.value, side?.value ? [listing.sides[side.value]] : listing.sides);
    turnTo(0);
    charts?.show(rows);
  }

  const headers = Object.entries(listing.columns).map(([name, column]) => {
    const header = made("th", column.names ? "" : "number", made("button", "", column.title));
    if (name === table.dataset.sort) header.ariaSort = name === "length" ? "ascending" : "descending";
    header.addEventListener("click", () => {
      const descending = header.ariaSort ? header.ariaSort === "ascending" : !column.names;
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
  previous.addEventListener("click", () => turnTo(start - PAGE_ROWS));
  next.addEventListener("click", () => turnTo(start + PAGE_ROWS));
  refresh();
}

const embedded = document.getElementById("listing-data");
if (embedded) explore(new Listing(JSON.parse(embedded.textContent)));
