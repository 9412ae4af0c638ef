// Polls /activity once a second. Stream ids reach the page only as text.

const byId = (id) => document.getElementById(id);
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const MARGIN = { left: 64, right: 14, top: 8, bottom: 22 };

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function ticks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (factor * power) <= 6);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

// Draws `lines` over `xs`, and `band`, a pair of lower and upper bounds. Null is a break in a line.
function chart(svg, xs, lines, { band, fromZero, xUnit = "", label = String } = {}) {
  const known = lines.flat().filter((y) => y !== null);
  const { width, height } = svg.getBoundingClientRect();
  if (!known.length) {
    return svg.replaceChildren(shape("text", { x: width / 2, y: height / 2, "text-anchor": "middle" }, "No recent samples"));
  }
  const least = fromZero ? 0 : Math.min(...known), most = Math.max(...known);
  const pad = Math.max((most - least) * 0.08, Math.abs(most) * 1e-9) || 1;
  const low = fromZero ? 0 : least - pad, high = most + pad;
  const start = xs[0], end = Math.max(xs.at(-1), start + 5);
  const x = (value) => MARGIN.left + ((value - start) / (end - start)) * (width - MARGIN.left - MARGIN.right);
  const y = (value) => {
    const share = Math.min(Math.max((value - low) / (high - low), 0), 1);
    return height - MARGIN.bottom - share * (height - MARGIN.top - MARGIN.bottom);
  };
  const point = (ys, i) => `${x(xs[i])},${y(ys[i])}`;
  const path = (ys) => ys.map((value, i) => (value === null ? "" : `${ys[i - 1] == null ? "M" : "L"}${point(ys, i)}h0`)).join("");
  const shapes = ticks(low, high).flatMap((tick) => [
    shape("line", { x1: x(start), x2: x(end), y1: y(tick), y2: y(tick) }),
    shape("text", { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" }, label(tick)),
  ]);
  for (const tick of ticks(start, end)) {
    shapes.push(shape("text", { x: x(tick), y: height - 4, "text-anchor": "middle" }, tick + xUnit));
  }
  const bounded = band ? [...xs.keys()].filter((i) => band.every((ys) => ys[i] !== null)) : [];
  if (bounded.length) {
    const outline = [...bounded.map((i) => point(band[0], i)), ...bounded.reverse().map((i) => point(band[1], i))];
    shapes.push(shape("path", { class: "range", d: `M${outline.join("L")}Z` }));
  }
  svg.replaceChildren(...shapes, ...lines.map((ys, i) => shape("path", { class: i ? "second" : "", d: path(ys) })));
}

function showRates({ samples, median, p99 }) {
  const seconds = samples.map((_, i) => i - samples.length);
  const latencies = [median, p99].map((line) => line.map((value) => value && value * 1000));
  const latest = latencies.map((line) => (line.at(-1) === null ? "–" : `${short(line.at(-1))} ms`));
  const options = { fromZero: true, xUnit: " s", label: short };
  byId("throughput").textContent = `${short(samples.at(-1))} samples a second`;
  byId("median").textContent = `median ${latest[0]}`;
  byId("p99").textContent = `99th percentile ${latest[1]}`;
  chart(byId("throughput-chart"), seconds, [samples], options);
  chart(byId("latency-chart"), seconds, latencies, options);
}

function showSurprising(streams) {
  byId("surprising").replaceChildren();
  for (const { series, surprise } of streams) {
    const row = byId("surprising").insertRow();
    const button = Object.assign(document.createElement("button"), { textContent: series, title: series });
    button.onclick = () => {
      byId("series").value = series;
      refresh();
    };
    row.insertCell().append(button);
    row.insertCell().textContent = surprise === null ? "∞" : short(surprise);
  }
}

function showStream({ series, trace, coverage, params }) {
  byId("series").placeholder = series ?? "Stream id";
  byId("coverage").textContent = `${short(coverage * 100)}% interval`;
  const seqs = trace?.seq ?? [];
  // Each value is drawn with the forecast that was made for it, `horizon` samples earlier.
  const places = new Map(seqs.map((seq, i) => [seq + params.horizon, i]));
  const madeFor = (name) => seqs.map((seq) => trace[name][places.get(seq)] ?? null);
  chart(byId("stream-chart"), seqs, [trace?.value ?? [], madeFor("forecast")], { band: [madeFor("lower"), madeFor("upper")] });
}

async function refresh() {
  const token = sessionStorage.getItem("token");
  let activity;
  try {
    const response = await fetch(`activity?${new URLSearchParams({ series: byId("series").value })}`, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
    });
    byId("login").hidden = response.status !== 401;
    activity = response.status === 401 ? { error: "This server needs its token." } : await response.json();
  } catch {
    activity = { error: "The server does not answer." };
  }
  if (activity.error) return void (byId("summary").textContent = activity.error);
  const { name, kind, streams, workers } = activity;
  const ready = workers.filter((worker) => worker.ready).length;
  byId("name").textContent = name;
  byId("summary").textContent = `${kind} · ${streams.toLocaleString("en")} streams · ${ready} of ${workers.length} workers ready`;
  showRates(activity.rates);
  showSurprising(activity.surprising);
  showStream(activity);
}

byId("series").onchange = refresh;
byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value);
  refresh();
};
(function poll() {
  refresh().finally(() => setTimeout(poll, 1000));
})();
