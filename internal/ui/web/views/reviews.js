// All that waits for a person: held calls, changed tools, and the approvals in force.

import { announce, button, change } from "../actions.js";
import { call, subject } from "../api.js";
import { h, region } from "../dom.js";
import { paged } from "../pages.js";
import { baseName, moment, t } from "../text.js";
import { badge, code, empty, heading, muted, row, table } from "../widgets.js";
import * as words from "../words.js";
import { openConfirm } from "./confirm.js";
import { changedCount, connectorLink, names, toolChanges } from "./parts.js";

/** @typedef {import("../types.js").Connector} Connector */
/** @typedef {import("../types.js").Review} Review */
/** @typedef {import("../types.js").State} State */

/** @param {Review} review */
function drawReview({ request, connector, tool, client, project, created, expires, code: why, arguments: text }) {
  /** @param {string} method @param {string} said @param {number} [minutes] */
  const answer = (method, said, minutes) => () => change(method, { request, minutes }).then(() => announce(said));
  return h("article", { class: "card stack", "data-key": request },
    h("div", { class: "row spread" },
      row(h("h3", {}, muted(connector, " / "), code(tool)), badge({ text: words.reason(why).text, tone: why === "destructive" ? "bad" : "warn" })),
      h("span", { class: "muted", title: project }, [client, baseName(project), moment(created)].filter(Boolean).join(" · "))),
    // Never clipped: an argument out of sight would be approved unread.
    h("pre", { class: "whole" }, text || "{}"),
    h("div", { class: "row spread" },
      row(
        button(t("Approve"), answer("approve", t("Approved. It runs once, when the agent repeats the call.")), "primary"),
        button(t("Reject"), answer("reject", t("Rejected"))),
        button(t("Allow any arguments for 1 hour"), answer("approve", t("Approved for 1 hour"), 60), "quiet")),
      muted(code(request), " · ", t("expires {time}", { time: moment(expires, false) }))));
}

/** @param {{c: Connector, changes: import("../types.js").ToolChange[]}[]} changed */
const drawChanged = (changed) =>
  changed.length > 0 && [
    h("h2", {}, t("Changed tools")),
    muted(t("The model keeps seeing what you confirmed, and these do not run unasked until you accept the change.")),
    ...changed.map(({ c, changes }) =>
      h("article", { class: "card stack", "data-key": c.name },
        h("div", { class: "row spread" }, h("h3", {}, connectorLink(c)), button(t("Confirm…"), () => openConfirm(c))),
        toolChanges(changes))),
  ];

/** @param {(State["approvals"][number] & {c?: Connector})[]} approvals */
const drawApprovals = (approvals) =>
  approvals.length > 0 && [
    h("h2", {}, t("Approved for a while")),
    table([[t("Connector")], [t("Tools")], [t("Project")], [t("Until")], ["", "number"]], approvals.map(({ c, connector, globs, project, until }) => ({
      key: `${connector}/${until}`,
      cells: [connector, names(globs), baseName(project), moment(until, false), c && button(t("Revoke"), async () => {
        for (const tool of globs) await change("unapprove", { ...subject(c), tool });
      }, "small")],
    }))),
  ];

/** @returns {import("../types.js").View} */
export function reviewsView() {
  const waiting = paged((/** @type {Review[]} */ page) =>
    page.length ? page.map(drawReview) : empty("reviews", t("No call is waiting"), t("When an agent calls a tool that needs your approval, the call appears here with its arguments.")), 20);
  const changed = region(drawChanged);
  const approvals = region(drawApprovals);
  return {
    node: h("div", { class: "stack" }, heading(t("Reviews"), t("Held calls from every project. The server has seen none of them.")), waiting.node, approvals.node, changed.node),
    async update(state) {
      waiting.show(state.reviews);
      approvals.show(state.approvals.map((a) => ({ ...a, c: state.connectors.find((c) => c.name === a.connector && c.scope === a.scope) })));
      changed.show(await Promise.all(state.connectors.filter(changedCount).map(async (c) => ({ c, changes: await call("changes", subject(c)) }))));
    },
  };
}
