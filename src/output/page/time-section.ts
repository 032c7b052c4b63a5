import { formatInteger } from "../numbers.js";
import type { ChartData } from "./chart-data.js";
import { html, Markup, type Section } from "./markup.js";
import type { Timeline } from "./timeline.js";

/** JSON in which nothing can end the element that holds it. */
const embedded = (data: ChartData): Markup =>
  new Markup(JSON.stringify(data).replaceAll("<", "\\u003c"));

/** A place for the script to draw in, and what it is to draw. */
export function chartArea(data: ChartData): Markup {
  return html`<noscript><p class="note">The charts need JavaScript. All else on this page works without.</p></noscript>
    <div id="charts" class="sheet"></div>
    <script id="chart-data" type="application/json">${embedded(data)}</script>`;
}

export function timeSection(data: ChartData, { columns, plan }: Timeline): Section | undefined {
  if (data.charts.length + data.heatMaps.length === 0) return undefined;
  const reduced =
    `Each step stands for ${formatInteger(columns.stride)} intervals. A line is their mean, its band ` +
    "reaches their extremes, and a map shows their peak. Use --from and --to for more detail.";
  const leftOut =
    `${formatInteger(plan.leftOut)} more events and metrics have no chart. ` +
    "Choose among them with -e and -m.";
  const body = html`<p class="key"><span>Drag across a chart to zoom them all.</span>
    <span><i class="solid"></i>counted</span><span><i class="dashed"></i>estimated</span>
    <span><i class="dotted"></i>partial, suspect or across missed samples</span>
    <span><i class="hatched"></i>missing</span></p>
    ${columns.stride > 1 && html`<p class="note">${reduced}</p>`}
    ${chartArea(data)}
    ${plan.leftOut > 0 && html`<p class="note">${leftOut}</p>`}`;
  return { id: "time", title: "Over time", body };
}
