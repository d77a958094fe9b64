import { defineConfig } from "vite";

export default defineConfig({
  base: "/studio/",
  // The server puts a new nonce here each time it sends the page.
  html: { cspNonce: "STYLE_NONCE" },
  logLevel: "warn",
  build: {
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1000,
    license: { fileName: "licenses.txt" },
    reportCompressedSize: false,
    rolldownOptions: { checks: { pluginTimings: false, moduleLevelDirective: false } },
  },
});
