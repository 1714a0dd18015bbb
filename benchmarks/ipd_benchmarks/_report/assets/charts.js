// Draws each chart when it comes near the screen.
"use strict";

const chartConfig = { responsive: true, displaylogo: false, typesetMath: false, modeBarButtons: [["resetScale2d"]] };
const chartSources = new Map();
// Plotly's script is the last on the page.
const plotlyReady = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

async function drawChart(chart) {
  if (!window.Plotly) await plotlyReady;
  const { data, layout } = JSON.parse(chartSources.get(chart));
  if (narrowScreen.matches) {
    // A swipe should scroll the page, not zoom the chart.
    layout.dragmode = false;
    if (layout.meta?.written) data[0].texttemplate = "";
    for (const [path, value] of Object.entries(layout.meta?.narrow ?? {})) {
      const keys = path.split(".");
      const last = keys.pop();
      keys.reduce((parent, key) => (parent[key] ??= {}), layout)[last] = value;
    }
  }
  await Plotly.newPlot(chart, data, layout, { ...chartConfig, displayModeBar: !narrowScreen.matches && "hover" });
  chart.dispatchEvent(new Event("drawn"));
}

function startCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    chartSources.set(chart, chart.firstElementChild.textContent);
    chart.replaceChildren();
    whenNear(chart, drawChart);
  }
  narrowScreen.addEventListener("change", () => {
    for (const chart of chartSources.keys()) whenNear(chart, drawChart);
  });
  addEventListener("beforeprint", () => {
    [...chartSources.keys()].filter((chart) => chart.offsetParent && !chart.closest("details:not([open])")).forEach(drawChart);
  });
}
