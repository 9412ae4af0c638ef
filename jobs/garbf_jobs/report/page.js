"use strict";

const axis = {
  automargin: true,
  gridcolor: "#edf0f3",
  linecolor: "#c5ccd3",
  zeroline: false,
  ticklabelstandoff: 4,
  exponentformat: "e",
  minexponent: 4,
  title: { standoff: 8 },
};
const template = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#3e4c59" },
    margin: { l: 56, r: 12, t: 26, b: 44 },
    hoverlabel: { namelength: -1, bgcolor: "#fff", bordercolor: "#c5ccd3", font: { color: "#1f2933" } },
    legend: { orientation: "h", traceorder: "normal", x: 0, y: 0, xref: "container", yref: "container" },
    xaxis: axis,
    yaxis: { ...axis, hoverformat: ".4~g" },
  },
};
const config = {
  responsive: true,
  displaylogo: false,
  // Named one by one, because plotly's own set has a button that uploads the figure.
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
  toImageButtonOptions: { filename: "figure", scale: 2 },
};

// A legend takes its room from the plot, so the figure grows by about as much.
function legendHeight({ data, layout }, width) {
  const names = data.map((trace) => trace.name).filter(Boolean);
  if (layout.showlegend === false || !names.length) return 0;
  const widest = 50 + 7 * Math.max(...names.map((name) => name.length));
  return 20 * Math.ceil(names.length / Math.max(1, Math.floor(width / widest)));
}

async function draw() {
  const plots = JSON.parse(document.getElementById("plots").textContent);
  const places = document.querySelectorAll(".plot");
  places.forEach((place, at) => {
    place.style.height = `${place.clientHeight + legendHeight(plots[at], place.clientWidth)}px`;
  });
  for (const [at, place] of places.entries()) {
    await Plotly.newPlot(place, plots[at].data, { template, ...plots[at].layout }, config);
    await new Promise((resume) => setTimeout(resume)); // the page can be read meanwhile
  }
  document.body.dataset.drawn = plots.length;
}

draw();
