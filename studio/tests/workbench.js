// What the tests of queries, dashboards and flows do again and again.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** Only a failing test waits this long, so it can allow for a busy machine. */
export const PATIENCE_MS = 45_000;

/** Imports a module of src/ that needs no browser. */
export async function load(module) {
  const path = fileURLToPath(new URL(`../src/${module}.ts`, import.meta.url));
  const { runnerImport } = await import("vite");
  return (await runnerImport(path, { logLevel: "error" })).module;
}

/** Waits until `read` gives the value. */
export async function eventually(read, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(40)) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** The text of the cells that a grid has drawn. */
export function cellsOf(scope) {
  return scope
    .locator("[role=row]:has([role=gridcell])")
    .evaluateAll((rows) =>
      rows.map((row) =>
        [...row.querySelectorAll("[role=gridcell]")].map((cell) => cell.textContent),
      ),
    );
}

/** `fill` would have Chromium carry the old text's colour over in a style that the policy refuses. */
export async function retype(editor, text) {
  await editor.press("Control+a");
  await editor.press("Backspace");
  await editor.page().keyboard.insertText(text);
}

export function workbench({ page, panel }) {
  const editor = panel.getByRole("textbox", { name: "Query" });
  const button = (name, scope = panel) => scope.getByRole("button", { name, exact: true });
  const menu = (name) => page.getByRole("menuitem", { name, exact: true }).click();
  return {
    editor,
    button,
    menu,
    dialog: page.getByRole("dialog"),
    shows: (rows) => eventually(() => cellsOf(panel), rows),
    view: (name) => panel.getByRole("tab", { name }).click(),

    async choose(label, name, scope = panel) {
      await scope.getByRole("combobox", { name: label, exact: true }).click();
      await page.getByRole("option", { name, exact: true }).click();
    },

    async run(text) {
      await retype(editor, text);
      await editor.press("Control+Enter");
    },
  };
}
