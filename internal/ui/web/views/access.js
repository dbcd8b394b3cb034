// A connector's mode, trust, grants and denials.

import { button, change, form, segments, toggle } from "../actions.js";
import { call, subject } from "../api.js";
import { askFirst } from "../dialog.js";
import { h, region, visible } from "../dom.js";
import { t } from "../text.js";
import { card, facts, input, muted, row } from "../widgets.js";
import * as words from "../words.js";
import { names } from "./parts.js";

/** @typedef {import("../types.js").Connector} Connector */

const MOST_CHIPS = 30;

/** A grant counts for nothing under review-all, so the person is asked about the mode too. @param {Connector} c @param {string} tool */
export async function grant(c, tool) {
  if (c.mode !== "review-all") return change("grant", { ...subject(c), tool });
  const waking = facts([[t("Also runs"), c.trust && t("Read-only tools")], [t("Earlier grants"), names(c.grants.filter((name) => name !== tool))]]);
  const text = t("Every call to {name} is reviewed now. To let {tool} run unasked, its mode must become Allowlist.", { name: c.name, tool });
  askFirst(t("Switch to Allowlist?"), [h("p", {}, text), waking], t("Switch and grant"), async () => {
    // In this order a grant that is refused leaves the mode as it was.
    await call("grant", { ...subject(c), tool });
    await change("mode", { ...subject(c), mode: "allowlist" });
  });
}

/** @param {Connector} c @param {string[] | undefined} list @param {string} method @param {import("../text.js").Phrase} label */
function chips(c, list, method, label) {
  if (!list?.length) return false;
  const shown = list.slice(0, MOST_CHIPS).map((tool) => {
    const chip = button(tool, () => change(method, { ...subject(c), tool }), "chip");
    chip.ariaLabel = chip.title = visible(t(label, { tool }));
    return chip;
  });
  return row(shown, list.length > MOST_CHIPS && muted(t("and {n} more", { n: list.length - MOST_CHIPS })));
}

/** @param {Connector} c */
const drawAccess = (c) =>
  facts([
    [t("Mode"), segments(t("Mode"), words.MODES.map((m) => [m, words.mode(m).text]), c.mode, (mode) => change("mode", { ...subject(c), mode }))],
    [t("Trust"), h("label", {},
      toggle(t("Trust"), c.trust, (on) => change("trust", { ...subject(c), on })), muted(t("Under Allowlist, read-only tools run unasked")))],
    [t("Granted"), chips(c, c.grants, "revoke", "Revoke {tool}")],
    [t("Always reviewed"), names(c.markedReview?.slice(0, MOST_CHIPS))],
    [t("Denied"), chips(c, c.denied, "undeny", "Stop denying {tool}")],
  ]);

export function accessCard() {
  /** @type {Connector} */
  let connector;
  const current = region(drawAccess);
  const typed = input({ required: true, placeholder: t("Tool name"), "aria-label": t("Tool name") });

  /** @param {(tool: string) => Promise<unknown>} work */
  const withTyped = (work) => async () => {
    if (!typed.reportValidity()) return;
    await work(typed.value.trim());
    typed.value = "";
  };
  /** @param {string} method */
  const send = (method) => withTyped((tool) => change(method, { ...subject(connector), tool }));

  return {
    node: card(t("Access"), current.node,
      form("row", withTyped((tool) => grant(connector, tool)),
        typed, h("button", { class: "button" }, t("Grant")), button(t("Revoke"), send("revoke")), button(t("Deny"), send("deny")))),
    /** @param {Connector} c */
    show(c) {
      connector = c;
      current.show(c);
    },
  };
}
