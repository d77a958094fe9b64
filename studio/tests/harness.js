// Opens Studio in Chromium, on a server of its own.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { startServer } from "../../tests/harness.js";
import { PATIENCE_MS } from "./workbench.js";

/** Loads one of the database drivers that the other tests use. */
export const driver = createRequire(new URL("../../tests/", import.meta.url));

function findChromium() {
  const found = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync);
  assert(found, "The browser tests need Chromium on the PATH, as from `apt-get install chromium`.");
  return found;
}

// Serves a fresh `vite build` in place of the embedded one, under the server's own headers.
async function serveFrom(folder, context) {
  await context.route("**/studio/assets/*", (route) =>
    route.fulfill({ path: join(folder, "assets", route.request().url().split("/").at(-1)) }),
  );
  await context.route(/\/studio\/$/, async (route) => {
    const response = await route.fetch();
    const [, nonce] = response.headers()["content-security-policy"].match(/'nonce-(\w+)'/);
    const page = await readFile(join(folder, "index.html"), "utf8");
    await route.fulfill({ response, body: page.replaceAll("STYLE_NONCE", nonce) });
  });
}

async function checkHasPage({ endpoint }) {
  const reply = await fetch(`${endpoint}studio/`);
  assert(reply.ok, await reply.text());
}

/**
 * Gives a page that is signed in by the printed link. `stop` fails if any page threw, broke the
 * content security policy, or asked for anything from off the machine.
 */
export async function startStudio() {
  const executablePath = findChromium();
  const server = await startServer();
  const browser = await checkHasPage(server)
    .then(() => chromium.launch({ executablePath }))
    .catch(async (error) => {
      await server.stop();
      throw error;
    });
  const faults = [];

  /** A page that shares no storage with the others. */
  async function newPage() {
    const context = await browser.newContext({
      viewport: { width: 1366, height: 768 },
      reducedMotion: "reduce",
    });
    context.setDefaultTimeout(PATIENCE_MS);
    // A page that came by plain HTTP from another machine does not have it.
    await context.addInitScript(() => delete Crypto.prototype.randomUUID);
    if (process.env.STUDIO_DIST) await serveFrom(process.env.STUDIO_DIST, context);
    context.on("weberror", (thrown) => faults.push(thrown.error().stack));
    context.on("request", (request) => {
      if (!/^(blob:|data:|https?:\/\/(127\.0\.0\.1|localhost):)/.test(request.url()))
        faults.push(request.url());
    });
    context.on("console", (message) => {
      if (/violates.*Content Security Policy/.test(message.text())) faults.push(message.text());
    });
    return context.newPage();
  }

  const page = await newPage();
  await page.goto(server.studioLink);
  return {
    server,
    browser,
    page,
    newPage,
    /** The tab that is on show. */
    panel: page.locator("main > [role=tabpanel]:not([hidden])"),

    /** Calls a route of Parallax's own with the account key. A body that is not text is sent as JSON. */
    async api(method, path, body) {
      const reply = await fetch(new URL(path, server.endpoint), {
        method,
        headers: { authorization: `Bearer ${server.key}` },
        body: typeof body === "string" ? body : JSON.stringify(body),
      });
      assert(reply.ok, `${method} ${path}: ${await reply.clone().text()}`);
      return reply.json();
    },

    /** Writes documents into "DATABASE/CONTAINER", which is made if it is missing. */
    write(container, documents) {
      const lines = documents.map((document) => JSON.stringify(document)).join("\n");
      return this.api("POST", `/api/import/${container}?overwrite=true`, lines);
    },

    /** Picks from the menu of a row of the explorer. Several labels lead through submenus. */
    async pick(row, ...labels) {
      await page.getByRole("treeitem", { name: row, exact: true }).click({ button: "right" });
      for (const name of labels) await page.getByRole("menuitem", { name, exact: true }).click();
    },

    /** Saves the screen in both themes, if STUDIO_SCREENSHOTS names a folder. */
    async screenshot(name, of = page) {
      if (!process.env.STUDIO_SCREENSHOTS) return;
      for (const colorScheme of ["dark", "light"]) {
        await of.emulateMedia({ colorScheme });
        await of.waitForTimeout(300);
        await of.screenshot({
          path: join(process.env.STUDIO_SCREENSHOTS, `${name}-${colorScheme}.png`),
        });
      }
    },

    async stop() {
      await browser.close();
      await server.stop();
      assert.deepEqual(faults, []);
    },
  };
}
