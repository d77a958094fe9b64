// Starts a real server on free loopback ports.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

process.env.COSMOS_DISABLE_IMDS_ACCESS = "true";

const BINARY = process.env.PARALLAX_BINARY ?? join(import.meta.dirname, "../build/bin/parallax");

export async function startServer(...options) {
  const folder = await mkdtemp(join(tmpdir(), "parallax-"));
  const ports = ["--port", "0", "--sql-port", "0", "--mongo-port", "0"];
  const child = spawn(BINARY, ["serve", "--data", folder, ...ports, ...options], {
    stdio: ["ignore", "pipe", "inherit"],
    env: { ...process.env, XDG_STATE_HOME: join(folder, "state") },
  });
  let printed = "";
  for await (const line of createInterface(child.stdout)) {
    printed += line;
    const [, sqlPort] = line.match(/Server=.+,(\d+);User ID=/) ?? [];
    if (!sqlPort) continue;
    const [, endpoint, key] = printed.match(/AccountEndpoint=([^;]+);AccountKey=([^;]+);/);
    return {
      endpoint,
      key,
      mongoUri: printed.match(/mongodb:\S+?:\d+\//)[0],
      sqlPort: Number(sqlPort),
      studioLink: printed.match(/http\S+#code=[0-9a-f]{32}/)?.[0],
      certificate: await readFile(join(folder, "certificate.pem")),
      async sql(database, query) {
        const reply = await fetch(`${endpoint}api/sql`, {
          method: "POST",
          headers: { authorization: `Bearer ${key}` },
          body: JSON.stringify({ database, query }),
        });
        const { rows, error } = await reply.json();
        if (error) throw new Error(error.message);
        return rows;
      },
      async stop() {
        child.kill();
        await once(child, "exit");
        await rm(folder, { recursive: true });
      },
    };
  }
  throw new Error("the server did not start");
}
