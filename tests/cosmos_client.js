import { after } from "node:test";
import { CosmosClient } from "@azure/cosmos";
import { startServer } from "./harness.js";

// A server and the official SDK's client for it, which last until the file's tests end.
export async function startWithClient() {
  const server = await startServer();
  const client = new CosmosClient({ endpoint: server.endpoint, key: server.key });
  after(() => {
    client.dispose();
    return server.stop();
  });
  return { server, client };
}
