import {
  type Icon,
  IconCopy,
  IconFileExport,
  IconLink,
  IconTableImport,
  IconWebhook,
} from "@tabler/icons-react";
import type { Job } from "../api/jobs";
import { isObject, type Json, type JsonObject } from "../api/json";
import { valueAt } from "../container/item";

export interface Field {
  /** Its place in the definition. */
  path: string;
  label: string;
  /** Text, unless this says otherwise. `paths` are a partition key's. */
  type?: "secret" | "code" | "number" | "flag" | "paths" | "headers";
  /** Labels by value. The first is the server's default. */
  choices?: Record<string, string>;
  description?: string;
  placeholder?: string;
  isRequired?: boolean;
  /** It cannot be changed once the job exists. */
  isFixed?: boolean;
  /** The job keeps its own if an edit leaves it empty. */
  isKept?: boolean;
  isHalf?: boolean;
  isAdvanced?: boolean;
}

export interface JobForm {
  kind: string;
  noun: string;
  icon: Icon;
  summary: string;
  /** It follows one of the server's containers. */
  hasSource: boolean;
  fields: Field[];
  /** For whoever changes one. */
  caution?: string;
}

const COPY_QUERY: Field = {
  path: "/query",
  label: "Query",
  type: "code",
  description: "Optional. Reshapes and filters the items.",
  placeholder: "SELECT c.id, c.total FROM c WHERE c.paid",
  isFixed: true,
};
const SOFT_DELETE: Field = {
  path: "/softDelete/path",
  label: "Soft-delete flag",
  description: "An item that has true there counts as deleted.",
  placeholder: "/deleted",
  isFixed: true,
  isAdvanced: true,
};

export const FORMS: Record<string, JobForm> = {
  trigger: {
    kind: "trigger",
    noun: "Trigger",
    icon: IconWebhook,
    summary: "Posts a container's changes to a URL as they commit.",
    hasSource: true,
    caution:
      "The URL, secret, headers, certificate and proxy are never shown. Give each again, or it is removed.",
    fields: [
      { path: "/url", label: "URL", placeholder: "http://127.0.0.1:7071/orders", isRequired: true },
      {
        path: "/format",
        label: "Format",
        choices: { json: "Signed JSON", azureFunctions: "Azure Functions" },
        isHalf: true,
      },
      { path: "/secret", label: "Signing secret", type: "secret", isHalf: true },
      {
        path: "/mode",
        label: "Send",
        choices: {
          latestVersion: "The latest version",
          allVersionsAndDeletes: "All versions and deletes",
        },
        isFixed: true,
        isHalf: true,
      },
      {
        path: "/start",
        label: "Start from",
        choices: { now: "Now", beginning: "The beginning" },
        isFixed: true,
        isHalf: true,
      },
      {
        path: "/filter",
        label: "Filter",
        type: "code",
        description: "Optional. A NoSQL condition on the change.",
        placeholder: "c.status = 'placed'",
      },
      {
        path: "/maxItems",
        label: "Changes in a batch",
        type: "number",
        placeholder: "100",
        isHalf: true,
        isAdvanced: true,
      },
      {
        path: "/timeoutSeconds",
        label: "Timeout, in seconds",
        type: "number",
        placeholder: "30",
        isHalf: true,
        isAdvanced: true,
      },
      {
        path: "/deadLetter/container",
        label: "Dead-letter container",
        description: "Where a change goes if the endpoint keeps refusing it.",
        isAdvanced: true,
      },
      {
        path: "/headers",
        label: "Headers",
        type: "headers",
        placeholder: "Name: value",
        isAdvanced: true,
      },
      {
        path: "/certificate",
        label: "Certificate to trust",
        type: "code",
        placeholder: "As PEM",
        isAdvanced: true,
      },
      { path: "/proxy", label: "Proxy", isAdvanced: true },
    ],
  },
  copy: {
    kind: "copy",
    noun: "Copy to a container",
    icon: IconCopy,
    summary: "Fills another container and keeps it equal, as under a new partition key.",
    hasSource: true,
    fields: [
      {
        path: "/target/container",
        label: "Target container",
        placeholder: "Made if it is missing",
        isRequired: true,
        isFixed: true,
        isHalf: true,
      },
      {
        path: "/target/partitionKey",
        label: "Its partition key",
        type: "paths",
        placeholder: "The source's",
        isFixed: true,
        isHalf: true,
      },
      COPY_QUERY,
      {
        path: "/overwrite",
        label: "Replace items that others have written to the target",
        type: "flag",
      },
      {
        path: "/target/database",
        label: "Target database",
        placeholder: "The source's",
        isFixed: true,
        isAdvanced: true,
      },
      SOFT_DELETE,
    ],
  },
  fileCopy: {
    kind: "copy",
    noun: "Copy to files",
    icon: IconFileExport,
    summary: "Writes the items, and then each change, to files in the server's copies folder.",
    hasSource: true,
    fields: [
      {
        path: "/target/folder",
        label: "Folder",
        placeholder: "shop/orders",
        isRequired: true,
        isFixed: true,
        isHalf: true,
      },
      {
        path: "/target/format",
        label: "Format",
        choices: { jsonl: "JSON Lines", parquet: "Parquet" },
        isFixed: true,
        isHalf: true,
      },
      COPY_QUERY,
      {
        path: "/target/intervalSeconds",
        label: "Seconds between writes",
        type: "number",
        placeholder: "10",
        isFixed: true,
        isAdvanced: true,
      },
      SOFT_DELETE,
    ],
  },
  kustoConnection: {
    kind: "kustoConnection",
    noun: "KQL connection",
    icon: IconTableImport,
    summary: "Appends a row to a KQL table for each write to a container.",
    hasSource: true,
    fields: [
      {
        path: "/table",
        label: "KQL table",
        placeholder: "In the same database",
        isRequired: true,
        isFixed: true,
        isHalf: true,
      },
      { path: "/mapping", label: "JSON mapping", placeholder: "By column name", isHalf: true },
      {
        path: "/retrievalStartDate",
        label: "Start from",
        choices: { "": "Now", beginning: "The beginning" },
        isFixed: true,
      },
    ],
  },
  link: {
    kind: "link",
    noun: "Link",
    icon: IconLink,
    summary: "Follows a Cosmos DB account or a MongoDB cluster, which keeps taking the writes.",
    hasSource: false,
    caution: "The connection string is never shown. Leave it empty to keep it.",
    fields: [
      {
        path: "/connectionString",
        label: "Connection string",
        type: "secret",
        description: "A read-only key or user is enough.",
        placeholder: "AccountEndpoint=…;AccountKey=…; or mongodb://…",
        isRequired: true,
        isKept: true,
      },
      {
        path: "/database",
        label: "Database",
        placeholder: "All of them",
        isHalf: true,
        isFixed: true,
      },
      {
        path: "/container",
        label: "Container or collection",
        placeholder: "All of them",
        isHalf: true,
        isFixed: true,
      },
      {
        path: "/requestUnitsPerSecond",
        label: "Request units per second",
        type: "number",
        description: "For Cosmos DB.",
        placeholder: "No limit",
        isHalf: true,
        isAdvanced: true,
      },
      {
        path: "/reconcileSeconds",
        label: "Seconds between searches for deletes",
        type: "number",
        description: "For Cosmos DB with no all-versions feed.",
        placeholder: "600",
        isHalf: true,
        isAdvanced: true,
      },
    ],
  },
};

export function formFor({ kind, definition }: Job): JobForm | undefined {
  if (kind === "copy" && valueAt(definition, "/target/folder")) return FORMS.fileCopy;
  return Object.values(FORMS).find((form) => form.kind === kind);
}

/** A copy with `value` at that place. Undefined removes what is there, and any object that it empties. */
export function withValue(
  object: JsonObject,
  [step = "", ...rest]: string[],
  value: Json | undefined,
): JsonObject {
  const { [step]: old, ...others } = object;
  const inner = rest.length === 0 ? value : withValue(isObject(old) ? old : {}, rest, value);
  const isEmpty = inner === undefined || (isObject(inner) && Object.keys(inner).length === 0);
  return isEmpty ? others : { ...others, [step]: inner };
}
