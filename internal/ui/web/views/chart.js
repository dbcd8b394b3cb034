// Calls and latency over time, as SVG.

import { h, svg } from "../dom.js";
import { duration, moment, number, t } from "../text.js";
import { row, status } from "../widgets.js";
import * as words from "../words.js";

/** @typedef {{run: number, review: number, refused: number, p50?: number, p95?: number}} Tally */
/** @typedef {{start: string, stepMs: number, steps: Tally[]}} Series */

const WIDTH = 520;
const HEIGHT = 150;
const LEFT = 52;
const TOP = 8;
const BOTTOM = HEIGHT - 22;

/** @type {["run" | "review" | "refused", import("../words.js").Tone][]} */
const STACK = [["run", "info"], ["review", "warn"], ["refused", "bad"]];
/** @type {["p50" | "p95", import("../words.js").Tone][]} */
const LINES = [["p95", "plain"], ["p50", "info"]];

/** @param {Tally} tally */
export const callsIn = (tally) => tally.run + tally.review + tally.refused;

/** A round top for an axis, whose half is round too. @param {number} most */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(most));
  return unit * ([1, 2, 4, 6, 8].find((n) => n * unit >= most) ?? 10);
}

/**
 * @param {object} plot
 * @param {string} plot.title
 * @param {Series} plot.series
 * @param {number} plot.most the largest value
 * @param {(value: number) => string} plot.format
 * @param {{text: string, tone: import("../words.js").Tone}[]} plot.legend
 * @param {(step: Tally) => string} plot.describe
 * @param {(x: (i: number) => number, y: (value: number) => number) => SVGElement[]} plot.marks
 */
function drawPlot({ title, series, most, format, legend, describe, marks }) {
  const top = ceiling(most);
  const count = series.steps.length;
  const x = (/** @type {number} */ i) => LEFT + ((WIDTH - LEFT) * i) / count;
  const y = (/** @type {number} */ value) => BOTTOM - ((BOTTOM - TOP) * value) / top;
  const time = (/** @type {number} */ i) => moment(Date.parse(series.start) + i * series.stepMs, false);
  return h("section", { class: "card stack plot" },
    h("div", { class: "row spread" }, h("h2", {}, title), row(legend.map(status))),
    svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
      [0, top / 2, top].map((value) => [
        svg("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
        svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
      ]),
      ["start", "middle", "end"].map((anchor, i) => svg("text", { x: x((i * count) / 2), y: HEIGHT - 4, "text-anchor": anchor }, time((i * count) / 2))),
      marks(x, y),
      series.steps.map((step, i) =>
        svg("rect", { class: "target", x: x(i), y: TOP, width: x(1) - LEFT, height: BOTTOM - TOP }, svg("title", {}, `${time(i)} ${describe(step)}`)))));
}

/** @param {Series} series */
export const callsChart = (series) =>
  drawPlot({
    title: t("Calls"),
    series,
    most: Math.max(2, ...series.steps.map(callsIn)),
    format: number,
    legend: STACK.map(([kind, tone]) => ({ text: words.result(kind).text, tone })),
    describe: (step) => STACK.map(([kind]) => `${words.result(kind).text} ${number(step[kind])}`).join(" · "),
    marks: (x, y) =>
      series.steps.flatMap((step, i) => {
        let sum = 0;
        return STACK.map(([kind, tone]) => {
          sum += step[kind];
          return svg("rect", { class: tone, x: x(i) + 1, y: y(sum), width: x(1) - LEFT - 2, height: BOTTOM - y(step[kind]) });
        });
      }),
  });

/** @param {Series} series */
export const latencyChart = (series) =>
  drawPlot({
    title: t("Latency"),
    series,
    most: Math.max(1, ...series.steps.map((step) => step.p95 ?? 0)),
    format: duration,
    legend: LINES.map(([text, tone]) => ({ text, tone })).reverse(),
    describe: ({ p50, p95 = 0 }) => (p50 === undefined ? "" : `p50 ${duration(p50)} · p95 ${duration(p95)}`),
    marks: (x, y) =>
      LINES.flatMap(([rank, tone]) => {
        const points = series.steps.map(({ [rank]: value }, i) => value !== undefined && { cx: x(i + 0.5), cy: y(value) });
        // The line breaks where there was no call.
        const d = points.map((p, i) => (p ? `${points[i - 1] ? "L" : "M"}${p.cx} ${p.cy}` : "")).join("");
        return [svg("path", { class: tone, d }), ...points.flatMap((p) => (p ? svg("circle", { class: tone, r: 1.6, ...p }) : []))];
      }),
  });
