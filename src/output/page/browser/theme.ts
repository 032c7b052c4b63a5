/** A colour of the style sheet, as it is in the present theme. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export const font = (pixels: number): string => `${pixels}px ${colour("font")}`;

/** The theme follows the system's until the button is pressed. */
export function watchTheme(onChange: () => void): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  system.addEventListener("change", onChange);
  const button = document.getElementById("theme");
  button?.removeAttribute("hidden");
  button?.addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : system.matches;
    dataset.theme = isDark ? "light" : "dark";
    onChange();
  });
}
