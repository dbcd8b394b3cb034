// Earlier states of the registry, and going back to one.

import { announce, button, change } from "../actions.js";
import { call } from "../api.js";
import { askFirst } from "../dialog.js";
import { h, region } from "../dom.js";
import { pagesOf } from "../pages.js";
import { moment, number, t } from "../text.js";
import { badge, callout, code, empty, heading, muted, table } from "../widgets.js";
import * as words from "../words.js";

/** @typedef {{name: string, generation: number, taken: string, records: number, problem?: string}} Snapshot */
/** @typedef {{connector?: {name: string, scope: string, place?: string}, field: string, now: string, restored: string}} Change */

/** @param {Change[]} page */
const drawChanges = (page) =>
  table([[t("Connector")], [t("Field"), "prose"], [t("Now"), "prose"], [t("Restored"), "prose"]], page.map(({ connector: c, field, now, restored }) => ({
    cells: [
      c ? h("span", { title: c.place }, c.name, " ", muted(words.scope(c.scope).text)) : muted(t("Settings")),
      field, code(now || "–"), code(restored || "–"),
    ],
  })));

/** @param {Snapshot} snapshot */
async function askToRestore({ name, generation }) {
  /** @type {{plan: string, changes: Change[], damage: string}} */
  const { plan, changes, damage } = await call("plan-rollback", { snapshot: name });
  askFirst(t("Restore generation {n}?", { n: generation }), [
    damage && callout("warn", t("The current registry cannot be read, so this compares with an empty one.")),
    changes.length ? pagesOf(changes, drawChanges, 12) : h("p", {}, t("No setting or record differs.")),
    muted(t("This applies to every project. The replaced file is set aside, and config files stay as they are.")),
  ], t("Restore"), async () => {
    await change("rollback", { plan });
    announce(t("Restored generation {n}", { n: generation }));
  }, "danger");
}

/** @param {Snapshot[]} snapshots */
const draw = (snapshots) =>
  snapshots.length === 0
    ? empty("snapshots", t("No snapshots yet"), t("One is taken before each change to the registry, and the newest 20 are kept."))
    : table([[t("Generation")], [t("Taken")], [t("Records"), "number"], [t("File"), "wide"], ["", "number"]], snapshots.map((s) => ({
        key: s.name,
        cells: [
          h("strong", {}, s.generation), moment(s.taken), number(s.records), muted(code(s.name)),
          s.problem ? h("span", { title: s.problem }, badge({ text: t("Invalid"), tone: "bad" })) : button(t("Restore…"), () => askToRestore(s), "small"),
        ],
      })));

/** @returns {import("../types.js").View} */
export function snapshotsView() {
  const list = region(draw);
  return {
    node: h("div", { class: "stack" }, heading(t("Snapshots"), t("Confirmations, grants and settings as they were before each change.")), list.node),
    update: async () => list.show(await call("snapshots")),
  };
}
