// A chart of each version's validation AUROC, with its interval.

import { svg } from "./dom.js";

const HEIGHT = 220;
const MARGIN = { left: 36, right: 8, top: 10, bottom: 42 };
const MIN_SPACING = 52;

export function qualityChart(all, width) {
  const room = width - MARGIN.left - MARGIN.right;
  const versions = all.filter((each) => each.validation && each.validation.auroc !== null).slice(-Math.floor(room / MIN_SPACING));
  const lowest = Math.min(9, ...versions.map((each) => Math.floor(10 * each.validation.intervals.auroc[0])));
  const y = (auroc) => MARGIN.top + ((HEIGHT - MARGIN.top - MARGIN.bottom) * (1 - auroc)) / (1 - lowest / 10);
  const text = (x, y, anchor, content) => svg("text", { x, y, "text-anchor": anchor }, content);

  const grid = Array.from({ length: 11 - lowest }, (_, step) => (lowest + step) / 10).map((level) => [
    svg("line", { class: "grid", x1: MARGIN.left, x2: width - MARGIN.right, y1: y(level), y2: y(level) }),
    text(MARGIN.left - 8, y(level) + 4, "end", Math.round(100 * level)),
  ]);
  const marks = versions.map(({ version, state, created, validation }, place) => {
    const x = MARGIN.left + (room * (place + 0.5)) / versions.length;
    const [low, high] = validation.intervals.auroc;
    return svg(
      "g",
      { class: state === "live" ? "mark live" : "mark" },
      svg("line", { x1: x, x2: x, y1: y(low), y2: y(high) }),
      svg("circle", { cx: x, cy: y(validation.auroc), r: 5 }),
      text(x, HEIGHT - 22, "middle", version),
      text(x, HEIGHT - 6, "middle", new Date(created).toLocaleDateString([], { month: "short", day: "numeric" })),
    );
  });
  const name = "Validation AUROC by version. The table of versions has the same figures.";
  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": name }, grid, marks);
}
