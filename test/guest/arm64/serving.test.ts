import { beforeAll, expect, it } from "vitest";
import { parsePage, select, total } from "../../serve/page.js";
import { asUser } from "../harness/results.js";
import { describeGuest } from "../harness/suite.js";
import { arm64 } from "./recipe.js";

const scrape = "wget -qO- http://127.0.0.1:9747/metrics";
const waitFor = (pattern: string) => `until ${scrape} | grep -q '${pattern}'; do sleep 0.2; done`;
const waitForCgroups = (count: number) => waitFor(`^pmukit_watched_cgroups ${count}$`);
const jobs = "/sys/fs/cgroup/jobs";

describeGuest(arm64, "the exporter, with CAP_PERFMON alone", (guest) => {
  const page = async () => parsePage(await guest.output(scrape));
  const descriptors = async () =>
    (await guest.output("ls -l /proc/$(cat pid)/fd | grep -v socket: | wc -l")).trim();

  /** The page once a whole interval has begun and ended. */
  async function nextPage() {
    const samples = async () => total(await page(), "pmukit_samples_total")!;
    for (const first = await samples(); (await samples()) < first + 3; ) {
      await guest.output("sleep 0.3");
    }
    return page();
  }

  beforeAll(() =>
    guest.output(`
      ip link set lo up
      # Debian's level 3 lets only CAP_SYS_ADMIN count.
      echo 2 > /proc/sys/kernel/perf_event_paranoid
      mount -t cgroup2 cgroup2 /sys/fs/cgroup
      echo +pids > /sys/fs/cgroup/cgroup.subtree_control
      mkdir ${jobs}
      ${asUser("perfmon")} pmukit serve -a -G 'jobs/*' --max-cgroups 250 -I 1s \\
        -e instructions:u > log 2>&1 &
      echo $! > pid
      ${waitForCgroups(0)}`),
  );

  it("counts a cgroup's instructions, and starts afresh when its name is used again", async () => {
    const lives = [];
    for (const turns of [30_000_000, 10_000_000]) {
      await guest.output(`rmdir ${jobs}/a || true; mkdir ${jobs}/a`);
      const id = (await guest.output(`stat -c %i ${jobs}/a`)).trim();
      await guest.output(`
        ${waitFor(`cgroup_id="${id}"`)}
        sh -c 'echo $$ > ${jobs}/a/cgroup.procs; exec loop ${turns}'
        loop 20000000`);
      const found = select(await nextPage(), "pmukit_cgroup_event_total");
      expect(found).toMatchObject([{ labels: { cgroup: "/jobs/a", cgroup_id: id } }]);
      // The shell runs a little longer after it has moved.
      expect(found[0]!.value - 2 * turns).toBeGreaterThanOrEqual(0);
      expect(found[0]!.value - 2 * turns).toBeLessThan(100_000);
      lives.push(id);
    }
    expect(lives[0]).not.toBe(lives[1]);
    await guest.output(`rmdir ${jobs}/a; ${waitForCgroups(0)}`);
  });

  it("has no descriptor or series left after 1,000 cgroups have come and gone", async () => {
    const names = (series: ReturnType<typeof parsePage>) => series.map(({ name }) => name);
    const [before, open] = [await page(), await descriptors()];
    for (let batch = 0; batch < 4; batch++) {
      const folders = `$(seq ${batch * 250 + 1} ${batch * 250 + 250})`;
      await guest.output(`cd ${jobs}; mkdir ${folders}
        ${waitFor(`cgroup="/jobs/${batch * 250 + 250}"`)}
        ${waitForCgroups(250)}`);
      expect(Number(await descriptors())).toBe(Number(open) + 250);
      await guest.output(`cd ${jobs}; rmdir ${folders}`);
    }
    await guest.output(waitForCgroups(0));
    const after = await nextPage();
    expect(await descriptors()).toBe(open);
    expect(names(after)).toEqual(names(before));
    expect(total(after, "pmukit_event_total")).toBeGreaterThan(
      total(before, "pmukit_event_total")!,
    );
  });

  it("stops on SIGTERM, having complained only that it started before any cgroup", async () => {
    await guest.output("kill $(cat pid); while [ -e /proc/$(cat pid)/fd/1 ]; do sleep 0.1; done");
    expect((await guest.output("cat log")).trimEnd().split("\n")).toEqual([
      expect.stringMatching(/^pmukit: No cgroup matches -G now/),
      "pmukit: Serving http://127.0.0.1:9747/metrics",
    ]);
  });

  it("leaves perf a counter of its own, though asked for nine events on six", async () => {
    const events = Array(9).fill("r8");
    const line = await guest.output(`
      pmukit serve -e ${events.join()} > log 2>&1 &
      ${waitFor("^pmukit_event_total")}
      perf stat -x, -a -e instructions:u loop 30000000 2>&1`);
    expect(line.split(",")[4]).toBe("100.00");
    const series = await page();
    expect(select(series, "pmukit_estimated")).toEqual([]);
    expect(total(series, "pmukit_open_counters")).toBeLessThan(6);
  });
});
