// The page's script. It draws the charts and sorts the table; all else is plain HTML.
import type { ChartData } from "../chart-data.js";
import { addHeatMap } from "./heat-map.js";
import { addLanes } from "./lanes.js";
import { addLineChart } from "./line-chart.js";
import { makeSortable } from "./sortable.js";
import { Stack } from "./stack.js";
import { watchTheme } from "./theme.js";

function drawCharts(parent: HTMLElement, data: ChartData): Stack {
  const stack = new Stack(parent, data.edges, data.lanes[0]?.bars ?? []);
  addLanes(stack, data.lanes);
  // The maps follow the charts that they take apart, which come first.
  const leading = 2;
  for (const chart of data.charts.slice(0, leading)) addLineChart(stack, chart);
  for (const map of data.heatMaps) addHeatMap(stack, map);
  for (const chart of data.charts.slice(leading)) addLineChart(stack, chart);
  for (const link of document.querySelectorAll<HTMLElement>("[data-from]")) {
    const [from, to] = [Number(link.dataset.from), Number(link.dataset.to)];
    link.addEventListener("click", () => stack.zoom(from - (to - from) / 8, to + (to - from) / 8));
  }
  return stack;
}

const parent = document.getElementById("charts");
const json = document.getElementById("chart-data")?.textContent;
const stack = parent && json ? drawCharts(parent, JSON.parse(json)) : undefined;
watchTheme(() => stack?.redraw());
for (const table of document.querySelectorAll<HTMLTableElement>(".sortable")) makeSortable(table);
