import { call } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { t } from "../text.js";
import { block, callout, command, copyButton, notice } from "../widgets.js";

export async function openExport() {
  /** @type {{json: string, masked: boolean, notes: string[]}} */
  const { json, masked, notes } = await call("export");
  openDialog(t("Export"),
    masked && callout("info", h("p", {}, t("Values are masked, so this is safe to share and cannot be imported. For a full copy, use a terminal:")), command("dsh-mcp export --secrets")),
    notes.map((text) => notice("warn", { text })),
    block(json),
  ).offer(copyButton(json));
}
