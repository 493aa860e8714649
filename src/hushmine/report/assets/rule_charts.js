// Support against confidence on a canvas, and a graph of the top rules.

// Viridis, from light to dark: its order shows without color too.
const LIFT_COLORS = ["#c8e020", "#75d054", "#35b779", "#1f9a8a", "#287c8e", "#365d8d", "#443a83", "#440154"];
const MOST_WHISKERED = 100;
const TOP_RULES = 12;
const LONGEST_LABEL = 22;

function drawn(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

class RuleCharts {
  constructor(listing) {
    const { support, confidence, lift } = listing.columns;
    const { across, up } = listing.data.chart;
    const place = ({ span, low, high }, value) =>
      span[0] + Math.min(Math.max((value - low) / (high - low), 0), 1) * (span[1] - span[0]);
    this.listing = listing;
    this.across = (value) => place(across, Math.log10(Math.max(value, 1e-12)));
    this.up = (value) => place(up, value);
    this.x = support.values.map(this.across);
    this.y = confidence.values.map(this.up);

    const least = lift.values.reduce((a, b) => Math.min(a, b));
    const most = lift.values.reduce((a, b) => Math.max(a, b));
    const range = Math.log(most / least) * 1.0001 || 1;
    this.shade = Uint8Array.from(lift.values, (value) => (LIFT_COLORS.length * Math.log(value / least)) / range);
    this.drawLegend(least, most);

    this.canvas = document.getElementById("scatter");
    this.caption = document.getElementById("pointed");
    this.hint = this.caption.textContent;
    this.canvas.addEventListener("pointermove", (event) => this.point(event));
  }

  show(rows) {
    this.rows = rows;
    this.drawScatter();
    this.drawGraph([...rows.slice(0, TOP_RULES)]);
  }

  drawLegend(least, most) {
    const scale = Object.assign(document.createElement("canvas"), { width: 16 * LIFT_COLORS.length, height: 1 });
    const pen = scale.getContext("2d");
    LIFT_COLORS.forEach((color, at) => {
      pen.fillStyle = color;
      pen.fillRect(16 * at, 0, 16, 1);
    });
    document.getElementById("lift-legend").append(`Lift ${decimal(least)}`, scale, decimal(most));
  }

  drawScatter() {
    const { width, height } = this.listing.data.chart;
    const zoom = 2;
    Object.assign(this.canvas, { width: zoom * width, height: zoom * height });
    const pen = this.canvas.getContext("2d");
    pen.scale(zoom, zoom);
    if (this.rows.length <= MOST_WHISKERED) this.drawWhiskers(pen);
    // Of the rules that fall on one spot, only the one with the highest lift would show.
    const highest = new Uint8Array(width * height);
    for (const row of this.rows) {
      const spot = Math.round(this.y[row]) * width + Math.round(this.x[row]);
      highest[spot] = Math.max(highest[spot], this.shade[row] + 1);
    }
    const radius = this.rows.length > 20000 ? 1.6 : this.rows.length > 300 ? 2.4 : 4.5;
    LIFT_COLORS.forEach((color, shade) => {
      pen.fillStyle = color;
      for (let spot = -1; (spot = highest.indexOf(shade + 1, spot + 1)) >= 0; ) {
        pen.beginPath();
        pen.arc(spot % width, Math.floor(spot / width), radius, 0, 2 * Math.PI);
        pen.fill();
      }
    });
  }

  drawWhiskers(pen) {
    const { support, confidence } = this.listing.columns;
    pen.strokeStyle = "#b7c2cc";
    pen.beginPath();
    for (const row of this.rows) {
      const [[left, right], [low, high]] = [support.range(row).map(this.across), confidence.range(row).map(this.up)];
      pen.moveTo(left, this.y[row]);
      pen.lineTo(right, this.y[row]);
      pen.moveTo(this.x[row], low);
      pen.lineTo(this.x[row], high);
    }
    pen.stroke();
  }

  point(event) {
    const zoom = this.listing.data.chart.width / this.canvas.clientWidth;
    const [x, y] = [event.offsetX * zoom, event.offsetY * zoom];
    let [nearest, least] = [-1, 100];
    for (const row of this.rows) {
      const square = (this.x[row] - x) ** 2 + (this.y[row] - y) ** 2;
      if (square < least) [nearest, least] = [row, square];
    }
    this.caption.textContent = nearest < 0 ? this.hint : this.listing.ruleInWords(nearest);
  }

  // If items on the left, rules in the middle, Then items on the right.
  drawGraph(rows) {
    const { listing } = this;
    const { width } = listing.data.chart;
    const sides = listing.sides.map((nodes) => rows.map((row) => listing.items(nodes[row])));
    const orders = sides.map(byMeanPlace);
    const height = Math.max(listing.data.chart.height, 30 + 17 * Math.max(...orders.map((order) => order.length)));
    const spread = (at, count) => 30 + ((height - 30) * (at + 0.5)) / count;
    const [middle, edges] = [width / 2, [150, width - 150]];
    const counts = listing.columns.count.values;
    const most = Math.max(...rows.map((row) => counts[row]));

    const rules = rows.map((row, at) => {
      const y = spread(at, rows.length);
      const links = sides.flatMap((sets, side) =>
        sets[at].map((item) => {
          const [end, bend] = [spread(orders[side].indexOf(item), orders[side].length), (middle + edges[side]) / 2];
          return drawn("path", { class: "link", d: `M${middle} ${y}C${bend} ${y} ${bend} ${end} ${edges[side]} ${end}` });
        }),
      );
      const dot = drawn("circle", { cx: middle, cy: y, r: 4 + 7 * Math.sqrt(counts[row] / most) });
      dot.style.fill = LIFT_COLORS[this.shade[row]];
      return drawn("g", { class: "rule" }, drawn("title", {}, listing.ruleInWords(row)), ...links, dot);
    });
    const labels = orders.flatMap((order, side) => {
      const beside = { x: edges[side] + (side ? 8 : -8), "text-anchor": side ? "start" : "end" };
      const names = order.map((item, at) => {
        const name = listing.data.names[item];
        const letters = [...name];
        const short = letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : name;
        return drawn("text", { ...beside, class: "label", y: spread(at, order.length) + 4 }, short, drawn("title", {}, name));
      });
      return [drawn("text", { ...beside, class: "title", y: 16 }, side ? "Then" : "If"), ...names];
    });
    const graph = document.getElementById("graph");
    graph.setAttribute("viewBox", `0 0 ${width} ${height}`);
    graph.replaceChildren(...rules, ...labels);
  }
}

// The sets' items, each near the sets that hold it, so that few lines cross.
function byMeanPlace(sets) {
  const meanPlace = (item) => {
    const places = [...sets.keys()].filter((at) => sets[at].includes(item));
    return places.reduce((a, b) => a + b) / places.length;
  };
  return [...new Set(sets.flat())].sort((a, b) => meanPlace(a) - meanPlace(b));
}
