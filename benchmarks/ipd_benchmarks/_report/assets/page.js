// Draws each chart when it comes near the screen, and keeps the choice of condition in step.
"use strict";

const narrowScreen = matchMedia("(max-width: 640px)");
const chartConfig = {
  responsive: true,
  displaylogo: false,
  typesetMath: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
  toImageButtonOptions: { format: "svg" },
};
const chartSources = new Map();

function drawChart(element) {
  const { data, layout } = JSON.parse(chartSources.get(element));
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
  element.style.minHeight = element.style.height = `${layout.height}px`;
  Plotly.newPlot(element, data, layout, { ...chartConfig, displayModeBar: !narrowScreen.matches && "hover" });
  if (["head_to_head", "wins"].includes(element.dataset.key)) {
    element.on("plotly_click", ({ points: [point] }) => {
      document.dispatchEvent(new CustomEvent("pairing", { detail: point.pointIndex }));
    });
  }
}

function whenNear(element, action) {
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      action(element);
    },
    { rootMargin: "300px" },
  );
  observer.observe(element);
}

function showArm(arm) {
  for (const picker of document.querySelectorAll("[data-arm-picker]")) picker.value = arm;
  for (const panel of document.querySelectorAll("[data-arm]")) panel.hidden = +panel.dataset.arm !== arm;
}

function visibleCharts() {
  return [...chartSources.keys()].filter((element) => element.offsetParent && !element.closest("details:not([open])"));
}

for (const element of document.querySelectorAll(".chart")) {
  chartSources.set(element, element.firstElementChild.textContent);
  element.replaceChildren();
  whenNear(element, drawChart);
}
for (const picker of document.querySelectorAll("[data-arm-picker]")) {
  picker.addEventListener("change", () => {
    // Panels above the picker change height, and it should stay under the pointer.
    const top = picker.getBoundingClientRect().top;
    showArm(+picker.value);
    document.dispatchEvent(new CustomEvent("arm", { detail: +picker.value }));
    scrollBy(0, picker.getBoundingClientRect().top - top);
  });
}
narrowScreen.addEventListener("change", () => {
  for (const element of chartSources.keys()) whenNear(element, drawChart);
});
addEventListener("beforeprint", () => visibleCharts().forEach(drawChart));
