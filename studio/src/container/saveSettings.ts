import type { Container } from "../api/catalog";
import { ApiError, request, send } from "../api/client";
import { containerPath } from "../api/documents";
import { type Json, writeJson } from "../api/json";
import { confirm } from "../ui/dialogs";
import { formatDuration } from "../ui/format";
import { parseTyped } from "./JsonEditor";
import { lakePath, type Options, secondsOf, type Ttl, ttlOf } from "./options";

export interface Definition {
  _etag: string;
  defaultTtl?: number;
  indexingPolicy: Json;
  uniqueKeyPolicy: { uniqueKeys: { paths: string[] }[] };
  changeFeedPolicy?: { retentionDuration: number };
  materializedViewDefinition?: { sourceCollectionId: string; definition: string };
}

export interface LakeStatus {
  state: "off" | "building" | "on";
  ttl: number;
  partitionBy: string[];
  percentBuilt?: number;
  location?: string;
  version?: number;
  rows?: number;
  files?: number;
  bytes?: number;
  filesToRepartition?: number;
}

export interface Stored {
  definition: Definition;
  lake: LakeStatus;
}

export interface Form extends Options {
  feedRetention: Ttl;
  indexingPolicy: string;
}

export async function readSettings(container: Container): Promise<Stored> {
  const [definition, lake] = await Promise.all([
    request<Definition>(containerPath(container)),
    request<LakeStatus>(lakePath(container)),
  ]);
  return { definition, lake };
}

export function formOf({ definition, lake }: Stored): Form {
  return {
    itemTtl: ttlOf(definition.defaultTtl ?? 0),
    analyticalTtl: ttlOf(lake.ttl),
    partitionBy: lake.partitionBy,
    feedRetention: ttlOf(60 * (definition.changeFeedPolicy?.retentionDuration ?? 0)),
    indexingPolicy: writeJson(definition.indexingPolicy, 2),
  };
}

function mayExpire(seconds: number): Promise<boolean> | true {
  if (seconds === 0) return true;
  const which =
    seconds > 0
      ? `were last written more than ${formatDuration(seconds * 1000)} ago`
      : "are past their own ttl";
  return confirm({
    title: "Let items expire?",
    message: `Items that ${which} will be deleted at once.`,
    action: "Let them expire",
  });
}

/** The server refuses at first if rows that are the only copy of their items would be lost. */
async function setAnalyticalTtl(container: Container, ttl: number): Promise<void> {
  const put = (discardArchive: boolean) =>
    send(`${lakePath(container)}/ttl`, { method: "PUT", body: { ttl, discardArchive } });
  await put(false).catch(async (error) => {
    if (!(error instanceof ApiError && error.status === 403)) throw error;
    const message =
      "The analytical store has the only copy of items that have expired. This change would lose some or all of them.";
    if (!(await confirm({ title: "Discard archived rows?", message, action: "Discard them" }))) {
      throw new Error("The analytical store was left as it is.");
    }
    await put(true);
  });
}

/** Writes only the `changes`, so that it undoes nothing that someone else has set. False if the user declines. */
export async function saveSettings(container: Container, changes: Partial<Form>): Promise<boolean> {
  const { itemTtl, analyticalTtl, partitionBy, feedRetention, indexingPolicy } = changes;
  const replacements = {
    ...(itemTtl && { defaultTtl: secondsOf(itemTtl) || undefined }),
    ...(feedRetention && {
      changeFeedPolicy: { retentionDuration: Math.ceil(secondsOf(feedRetention) / 60) },
    }),
    ...(indexingPolicy !== undefined && { indexingPolicy: parseTyped(indexingPolicy) }),
  };
  const analyticalSeconds = analyticalTtl && secondsOf(analyticalTtl);
  if (itemTtl && !(await mayExpire(secondsOf(itemTtl)))) return false;
  if (partitionBy)
    await send(`${lakePath(container)}/partitioning`, { method: "PUT", body: { partitionBy } });
  // Before items can expire, so that a store that is being turned on has them for its archive.
  if (analyticalSeconds !== undefined) await setAnalyticalTtl(container, analyticalSeconds);
  if (Object.keys(replacements).length > 0) {
    const current = await request<Definition>(containerPath(container));
    await send(containerPath(container), {
      method: "PUT",
      headers: { "if-match": current._etag },
      body: { ...current, ...replacements },
    });
  }
  return true;
}
