const byName = new Intl.Collator("en", { numeric: true });

/** Missing values stay at the bottom, whichever way the rest go. */
function compare(a: HTMLElement, b: HTMLElement, direction: number): number {
  const [left, right] = [a.dataset.value, b.dataset.value];
  if (left === undefined) return direction * byName.compare(a.textContent, b.textContent);
  if (!left || !right) return Number(!left) - Number(!right);
  return direction * (Number(left) - Number(right));
}

export function makeSortable(table: HTMLTableElement): void {
  const headings = [...table.querySelectorAll("th")];
  const body = table.tBodies[0] as HTMLTableSectionElement;
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = direction > 0 ? "ascending" : "descending";
      const cell = (row: HTMLTableRowElement): HTMLElement => row.cells[column] as HTMLElement;
      body.append(...[...body.rows].sort((a, b) => compare(cell(a), cell(b), direction)));
    });
  });
}
