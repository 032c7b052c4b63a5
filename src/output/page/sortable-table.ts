import { html, type Markup } from "./markup.js";

/** A table that the page's script sorts. The columns titled as in `numeric` are set to the right. */
export function sortableTable(
  titles: readonly string[],
  numeric: readonly string[],
  rows: readonly Markup[],
): Markup {
  const heading = (title: string): Markup =>
    html`<th class="${numeric.includes(title) && "number"}"><button type="button">${title}</button></th>`;
  return html`<div class="sheet scrolls"><table class="sortable"><thead><tr>${titles.map(heading)}</tr></thead>
    <tbody>${rows}</tbody></table></div>`;
}
