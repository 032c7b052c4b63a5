// Makes the pictures in docs/images from the simulated demo machine. Needs a build and `chromium`.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const styles: Readonly<Record<string, string>> = {
  1: "font-weight:bold;color:#fff",
  2: "color:#9ba5b3",
  33: "color:#f2c260",
  36: "color:#56b4e9",
};

function pmukit(...args: string[]): string {
  const env = { PATH: process.env.PATH, FORCE_COLOR: "1" };
  return execFileSync(process.execPath, ["dist/cli/pmukit.cjs", ...args], {
    env,
    encoding: "utf8",
  });
}

function asTerminal(output: string): string {
  const [first, ...styled] = output.replaceAll("&", "&amp;").replaceAll("<", "&lt;").split("\x1b[");
  const spans = styled.map((part) =>
    part.replace(/^(\d+)m/, (_, code) =>
      styles[code] ? `<span style="${styles[code]}">` : "</span>",
    ),
  );
  const look = "display:inline-block;margin:0;padding:16px 20px;background:#191d24;color:#d5dae1";
  return `<pre style="${look};font:13px/1.4 'DejaVu Sans Mono',monospace">${first}${spans.join("")}</pre>`;
}

const folder = mkdtempSync(join(tmpdir(), "pmukit-pictures-"));
const [recording, html] = [join(folder, "demo.pmk"), join(folder, "demo.html")];
const demo = ["--simulate", "demo", "--duration", "12s", "-I", "100ms"];
pmukit("record", ...demo, "-m", "summary,topdown,memory", "-o", recording);
const chosen = "cpus-used,ipc,topdown,memory-bandwidth";
const report = pmukit("report", recording, "-m", chosen, "--html", html);

const paths = (process.env.PATH ?? "").split(delimiter).map((path) => join(path, "chromium"));
const args = ["--disable-background-networking", "--disable-lcd-text"];
const browser = await chromium.launch({ executablePath: paths.find(existsSync), args });
const page = await browser.newPage({ viewport: { width: 1200, height: 1150 } });
await page.goto(pathToFileURL(html).href);
await page.screenshot({ path: "docs/images/page.png" });
await page.goto("about:blank");
await page.setContent(asTerminal(`$ pmukit report demo.pmk -m ${chosen}\n${report}`));
await page.locator("pre").screenshot({ path: "docs/images/report.png" });
await browser.close();
rmSync(folder, { recursive: true });
