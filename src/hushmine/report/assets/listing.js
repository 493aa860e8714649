// Itemsets or rules in columns. A set is a node of a prefix tree: its parent and one more item.

const whole = (value) => value.toLocaleString("en-US");
const decimal = (value) => value.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const percent = (share) => `${(100 * share).toPrecision(3)}%`;
const plusMinus = (margin, format) => (margin ? `±\u00a0${format(margin)}` : "");
const roughPercent = (share) => `${Number((100 * share).toPrecision(2))}%`;
const qValue = (log) => (log < -4 ? "<0.0001" : String(Number((10 ** log).toPrecision(2))));
const folded = (text) => text.normalize("NFC").toUpperCase().toLowerCase();
const MOST_WORDS = 30;

class Listing {
  constructor(data) {
    this.data = data;
    this.sides = data.sets ? [data.sets] : [data.ifs, data.thens];
    this.size = this.sides[0].length;
    this.folded = data.names.map(folded);
    this.known = new Set(this.folded);
    this.ranks = new Uint32Array(data.names.length);
    const byName = [...this.folded.keys()].sort((a, b) => (this.folded[a] < this.folded[b] ? -1 : 1));
    byName.forEach((item, rank) => (this.ranks[item] = rank));
    this.columns = data.sets ? this.itemsetColumns() : this.ruleColumns();
  }

  itemsetColumns() {
    const { sets, count } = this.data;
    const lengths = this.alongTree(0, (above) => above + 1);
    return {
      items: this.setColumn("Items", sets),
      length: this.numberColumn("Length", whole, (row) => lengths[sets[row]]),
      ...this.countColumns((row) => count[sets[row]]),
    };
  }

  ruleColumns() {
    const { ifs, thens, counts, count, baskets } = this.data;
    const lift = (row) => (counts[row] * baskets) / (count[ifs[row]] * count[thens[row]]);
    return {
      ifs: this.setColumn("If", ifs),
      thens: this.setColumn("Then", thens),
      ...this.countColumns((row) => counts[row]),
      confidence: this.withInterval("confidence", "Confidence", percent, (row) => counts[row] / count[ifs[row]]),
      lift: this.withInterval("lift", "Lift", decimal, lift),
      p_value: { ...this.numberColumn("q-value", qValue, (row) => this.data.log_q[row]), isBestLow: true },
    };
  }

  // A column's `detail` goes under its figure, and `range` is drawn.
  countColumns(count) {
    const { baskets, margins } = this.data;
    const margin = (row) => margins?.[row] ?? 0;
    return {
      count: { ...this.numberColumn("Baskets", whole, count), detail: (row) => plusMinus(margin(row), whole) },
      support: {
        ...this.numberColumn("Support", percent, (row) => count(row) / baskets),
        detail: (row) => plusMinus(margin(row) / baskets, roughPercent),
        range: (row) => [(count(row) - margin(row)) / baskets, (count(row) + margin(row)) / baskets],
      },
    };
  }

  withInterval(name, title, format, value) {
    const range = (row) => this.data.intervals[name].map((ends) => ends[row]);
    return { ...this.numberColumn(title, format, value), range, detail: (row) => range(row).map(format).join(" to ") };
  }

  numberColumn(title, format, value) {
    const values = new Float64Array(this.size).map((_, row) => value(row));
    return { title, values, text: (row) => format(values[row]), keys: () => values };
  }

  // Sets sort by the item that is shown first.
  setColumn(title, nodes) {
    const keys = () => {
      const first = this.alongTree(2 ** 30, (above, item) => Math.min(above, this.ranks[item]));
      return nodes.map((node) => first[node]);
    };
    const names = (row) => this.items(nodes[row]).map((item) => this.data.names[item]);
    return { title, names, keys };
  }

  // A value for each node, from its parent's value and its own item.
  alongTree(atRoot, extend) {
    const { parent, item } = this.data;
    const values = new Int32Array(parent.length).fill(atRoot);
    for (let node = 1; node < parent.length; node++) values[node] = extend(values[parent[node]], item[node]);
    return values;
  }

  items(node) {
    const items = [];
    for (; node; node = this.data.parent[node]) items.push(this.data.item[node]);
    return items.sort((a, b) => this.ranks[a] - this.ranks[b]);
  }

  // Ties keep the job's own order.
  ordered(column, descending) {
    const rows = new Uint32Array(this.size).map((_, row) => row);
    if (!column) return rows;
    const keys = column.keys();
    const sign = descending ? -1 : 1;
    return rows.sort((a, b) => sign * (keys[a] - keys[b]) || a - b);
  }

  // A name may hold commas itself, so the longest run of parts that is a name counts as one.
  wholeNames(query) {
    const parts = query.split(",").slice(0, 4 * MOST_WORDS);
    const names = [];
    for (let start = 0; start < parts.length; ) {
      const upTo = (end) => parts.slice(start, end).join(",").trim();
      let end = parts.length;
      while (end > start + 1 && !this.known.has(upTo(end))) end--;
      names.push(upTo(end));
      start = end;
    }
    return names;
  }

  // The rows in which each word is part of some item's name or, with `exactly`, is all of it.
  matching(rows, query, sides, exactly) {
    const asked = exactly ? this.wholeNames(folded(query)) : folded(query).split(/[\s,]+/);
    const words = asked.filter(Boolean).slice(0, MOST_WORDS);
    if (!words.length) return rows;
    const fits = exactly ? (name, word) => name === word : (name, word) => name.includes(word);
    const inItem = this.folded.map((name) => words.reduce((bits, word, at) => bits | (fits(name, word) << at), 0));
    const inSet = this.alongTree(0, (above, item) => above | inItem[item]);
    const [one, other = one] = sides;
    return rows.filter((row) => (inSet[one[row]] | inSet[other[row]]) === 2 ** words.length - 1);
  }

  ruleInWords(row) {
    const { ifs, thens, support, confidence, lift } = this.columns;
    const figures = `support ${support.text(row)}, confidence ${confidence.text(row)}, lift ${lift.text(row)}`;
    const doubt = this.data.doubtful?.[row] ? " (near a threshold)" : "";
    return `If ${ifs.names(row).join(" + ")}, then ${thens.names(row).join(" + ")}: ${figures}${doubt}`;
  }
}
