import { queryPage } from "../../api/documents";
import { problemOf } from "../../editor/problem";
import { tableOfDocuments } from "../../grid/table";
import type { Query } from "../query";
import { runKql } from "./kql";
import type { Outcome, RunOptions } from "./outcome";
import { runSql } from "./sql";

const MOST_PAGE_ROWS = 20_000;

/** Goes on from the outcome's continuation, if it has one. */
async function runNoSql(query: Query, { signal, mostRows }: RunOptions, outcome: Outcome) {
  if (!query.container) throw new Error("Choose a container for the query.");
  const container = { database: query.database, name: query.container };
  let documents = outcome.results[0]?.documents;
  try {
    do {
      const size = Math.min(mostRows - (documents?.length ?? 0), MOST_PAGE_ROWS);
      const { continuation } = outcome;
      const page = await queryPage(container, query.text, { continuation, size, signal });
      documents = (documents ?? []).concat(page.rows);
      outcome.continuation = page.continuation;
    } while (outcome.continuation && documents.length < mostRows);
  } finally {
    if (documents) outcome.results = [tableOfDocuments(documents)];
  }
}

const runners = { sql: runSql, kql: runKql, nosql: runNoSql };

/** Never rejects: a failure or a cancellation is among the outcome's messages. */
export async function runQuery(
  query: Query,
  options: RunOptions,
  outcome: Outcome = { results: [], messages: [] },
): Promise<Outcome> {
  try {
    await runners[query.language](query, options, outcome);
  } catch (error) {
    outcome.messages.push(
      options.signal.aborted
        ? { level: "warning", message: "The query was cancelled." }
        : { level: "error", ...problemOf(error) },
    );
  }
  return outcome;
}
