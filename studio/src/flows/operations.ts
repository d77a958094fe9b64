import {
  type Icon,
  IconArrowMerge,
  IconArrowsJoin2,
  IconArrowsSort,
  IconArrowsSplit2,
  IconCirclesRelation,
  IconCode,
  IconColumns3,
  IconDatabaseExport,
  IconDatabaseImport,
  IconFilter,
  IconKey,
  IconListNumbers,
  IconListTree,
  IconMathFunction,
  IconPencil,
  IconSum,
  IconTableColumn,
  IconTableRow,
  IconTransform,
  IconWindow,
  IconZoomScan,
} from "@tabler/icons-react";
import type { Field, ListField, OptionField, PlaceField, Values } from "./arguments";

export interface Operation {
  label: string;
  icon: Icon;
  /** A label for each stream that it reads. */
  inputs: string[];
  /** Those that take any argument come after those that take only their own. */
  fields: Field[];
  /** The arguments of a new step. */
  initial?: string;
}

function list(id: string, label: string, rest: Omit<ListField, "id" | "label" | "control">): Field {
  return { id, label, control: "list", ...rest };
}

function option(
  id: string,
  label: string,
  control: OptionField["control"],
  rest: Partial<OptionField> = {},
): Field {
  return { id, label, control, ...rest };
}

const condition = (label: string, editor: "condition" | "match") =>
  list("condition", label, { form: "plain", editor, isSingle: true, isRequired: true });

const columns = (clause: string, label: string, isRequired = false) =>
  list(clause, label, { clause, form: "assignment", editor: "column", isRequired });

const order = list("order", "Sort by", {
  form: "call",
  editor: "column",
  isRequired: true,
  choices: {
    asc: "Ascending",
    desc: "Descending",
    "asc,true": "Ascending, nulls first",
    "asc,false": "Ascending, nulls last",
    "desc,true": "Descending, nulls first",
    "desc,false": "Descending, nulls last",
  },
});

const numbering = list("output", "New column", {
  clause: "output",
  form: "declaration",
  editor: "type",
  isSingle: true,
});

const files: PlaceField["places"] = {
  delta: { label: "Delta table", options: ["format: 'delta'"] },
  parquet: { label: "Parquet files", options: ["format: 'parquet'"] },
  delimited: { label: "CSV files", options: ["format: 'delimited'"] },
  json: { label: "JSON files", options: ["format: 'json'"] },
};
const container = { label: "Container", options: ["store: 'cosmosDB'"] };

const isIn =
  (...places: string[]) =>
  (values: Values) =>
    places.includes(values.place?.[0]?.key ?? "");
const inContainer = { when: isIn("container") };

const containerName = option("container", "Container", "container", {
  ...inContainer,
  isRequired: true,
});
const folder = option("folderPath", "Folder", "text", {
  when: isIn(...Object.keys(files)),
  placeholder: "marts/orders",
});
const header = option("columnNamesAsHeader", "The first row has the columns' names", "flag", {
  when: isIn("delimited"),
  isOnByDefault: true,
});
const drift = option("allowSchemaDrift", "Keep the columns that are not listed", "flag");
const service = option("linkedService", "Linked service", "service", { placeholder: "Optional" });
const isKeyed = isIn("container", "delta", "postgres");

const ONE = ["Input"];
const TWO = ["Left", "Right"];

/** By their names in a script, in the order of the menu. */
export const operations: Record<string, Operation> = {
  source: {
    label: "Source",
    icon: IconDatabaseExport,
    inputs: [],
    initial: "store: 'cosmosDB', allowSchemaDrift: true",
    fields: [
      { id: "place", label: "Read from", control: "place", places: { container, ...files } },
      service,
      containerName,
      option("storeType", "Store", "choice", {
        ...inContainer,
        placeholder: "Documents",
        choices: {
          "'oltp'": "Documents",
          "'olap'": "Analytical store, which is faster and has the archive",
        },
      }),
      folder,
      header,
      option(
        "enableChangeFeed",
        "Read only what has changed since the last run",
        "flag",
        inContainer,
      ),
      drift,
      list("output", "Columns with a fixed type", {
        clause: "output",
        form: "declaration",
        editor: "type",
      }),
    ],
  },
  filter: {
    label: "Filter",
    icon: IconFilter,
    inputs: ONE,
    fields: [condition("Keep the rows where", "condition")],
  },
  derive: {
    label: "Derived column",
    icon: IconMathFunction,
    inputs: ONE,
    fields: [
      list("columns", "Columns", { form: "assignment", editor: "expression", isRequired: true }),
    ],
  },
  select: {
    label: "Select",
    icon: IconColumns3,
    inputs: ONE,
    fields: [columns("mapColumn", "Columns to keep", true)],
  },
  aggregate: {
    label: "Aggregate",
    icon: IconSum,
    inputs: ONE,
    fields: [
      columns("groupBy", "Group by"),
      list("columns", "Aggregates", { form: "assignment", editor: "aggregate", isRequired: true }),
    ],
  },
  pivot: {
    label: "Pivot",
    icon: IconTableColumn,
    inputs: ONE,
    fields: [
      columns("groupBy", "Group by"),
      list("pivotBy", "Make a column for each value of", {
        clause: "pivotBy",
        form: "plain",
        editor: "column",
        isRequired: true,
        isSingle: true,
      }),
      list("columns", "Aggregates", {
        form: "assignment",
        editor: "aggregate",
        isRequired: true,
        isNameOptional: true,
      }),
      option("columnNaming", "Names of the new columns", "text", {
        placeholder: "$N$V",
        description: "$N stands for the aggregate's name, and $V for the value.",
      }),
    ],
  },
  unpivot: {
    label: "Unpivot",
    icon: IconTableRow,
    inputs: ONE,
    initial: "output(name as string, value as string)",
    fields: [
      columns("ungroupBy", "Columns to keep"),
      option("pivotValues", "Columns that become rows", "names", { placeholder: "All the others" }),
      list("output", "New columns for the name and the value", {
        clause: "output",
        form: "declaration",
        editor: "type",
        isSingle: true,
      }),
      option("ignoreNullPivots", "Leave out the rows whose value is null", "flag"),
    ],
  },
  sort: { label: "Sort", icon: IconArrowsSort, inputs: ONE, fields: [order] },
  foldDown: {
    label: "Flatten",
    icon: IconListTree,
    inputs: ONE,
    fields: [
      list("unroll", "Array to unroll", {
        clause: "unroll",
        form: "plain",
        editor: "column",
        isRequired: true,
        isSingle: true,
      }),
      columns("mapColumn", "Columns to keep", true),
    ],
  },
  cast: {
    label: "Cast",
    icon: IconTransform,
    inputs: ONE,
    fields: [
      list("output", "New types", {
        clause: "output",
        form: "declaration",
        editor: "type",
        isRequired: true,
        namesColumns: true,
      }),
    ],
  },
  window: {
    label: "Window",
    icon: IconWindow,
    inputs: ONE,
    fields: [
      columns("over", "Within each"),
      order,
      list("columns", "Columns", { form: "assignment", editor: "windowed", isRequired: true }),
      option("startRowOffset", "First row of the frame", "number", {
        placeholder: "-1 is the row before",
      }),
      option("endRowOffset", "Last row of the frame", "number", {
        placeholder: "0 is the row itself",
      }),
    ],
  },
  rank: {
    label: "Rank",
    icon: IconListNumbers,
    inputs: ONE,
    initial: "output(rank as long)",
    fields: [order, numbering, option("dense", "Leave no gap after a tie", "flag")],
  },
  keyGenerate: {
    label: "Surrogate key",
    icon: IconKey,
    inputs: ONE,
    initial: "output(key as long), startAt: 1L",
    fields: [numbering, option("startAt", "Start at", "number", { placeholder: "1" })],
  },
  join: {
    label: "Join",
    icon: IconArrowsJoin2,
    inputs: TWO,
    initial: "joinType: 'inner'",
    fields: [
      option("joinType", "Join type", "choice", {
        choices: {
          "'inner'": "Inner",
          "'left'": "Left outer",
          "'right'": "Right outer",
          "'outer'": "Full outer",
          "'cross'": "Cross",
        },
      }),
      condition("Rows match where", "match"),
    ],
  },
  lookup: {
    label: "Lookup",
    icon: IconZoomScan,
    inputs: TWO,
    initial: "multiple: false",
    fields: [
      condition("Rows match where", "match"),
      option("multiple", "Give a row for each match", "flag"),
    ],
  },
  exists: {
    label: "Exists",
    icon: IconCirclesRelation,
    inputs: TWO,
    fields: [
      condition("Rows match where", "match"),
      option("negate", "Keep the rows that have no match", "flag"),
    ],
  },
  union: {
    label: "Union",
    icon: IconArrowMerge,
    inputs: ["Input", "With"],
    initial: "byName: true",
    fields: [option("byName", "Pair the columns by name", "flag")],
  },
  split: {
    label: "Conditional split",
    icon: IconArrowsSplit2,
    inputs: ONE,
    initial: "disjoint: false",
    fields: [
      list("branches", "Branches", { form: "branch", editor: "condition", isRequired: true }),
      option("disjoint", "Send a row down every branch that it matches", "flag"),
    ],
  },
  alterRow: {
    label: "Alter row",
    icon: IconPencil,
    inputs: ONE,
    fields: [
      list("policies", "The first that holds", {
        form: "call",
        editor: "condition",
        isRequired: true,
        choices: {
          upsertIf: "Upsert if",
          deleteIf: "Delete if",
          insertIf: "Insert if",
          updateIf: "Update if",
        },
      }),
    ],
  },
  sink: {
    label: "Sink",
    icon: IconDatabaseImport,
    inputs: ONE,
    initial: "store: 'cosmosDB', partitionKey: ['/id'], upsertable: true",
    fields: [
      {
        id: "place",
        label: "Write to",
        control: "place",
        places: {
          container,
          kusto: { label: "KQL table", options: ["store: 'azuredataexplorer'"] },
          postgres: { label: "PostgreSQL table", options: ["store: 'postgres'"] },
          ...files,
        },
      },
      service,
      containerName,
      option("partitionKey", "Partition key", "names", { ...inContainer, placeholder: "/id" }),
      option("tableName", "Table", "text", { when: isIn("kusto"), isRequired: true }),
      option("tableName", "Table", "text", {
        when: isIn("postgres"),
        isRequired: true,
        description: "The server and its password go under Linked services.",
      }),
      option("schemaName", "Schema", "text", { when: isIn("postgres") }),
      folder,
      header,
      option("keys", "Key columns", "names", { when: isKeyed }),
      option("upsertable", "Allow upserts", "flag", { when: isKeyed }),
      option("updateable", "Allow updates", "flag", { when: isKeyed }),
      option("deletable", "Allow deletes", "flag", { when: isKeyed }),
      option("truncate", "Replace what is there at each run", "flag"),
    ],
  },
};

/** One that has no form, such as `parse`, is edited as its arguments. */
export function operationOf(name: string): Operation {
  return operations[name] ?? { label: name, icon: IconCode, inputs: ONE, fields: [] };
}
