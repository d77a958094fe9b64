import type { Container } from "../api/catalog";
import { type FieldType, type Shape, typeOf } from "../query/fields";
import { escapedString, isWord, kqlName } from "../query/languages/names";
import { leavesOf } from "./sql";

const MAPPING = "FromDocuments";
const kqlTypes: Partial<Record<FieldType, string>> = {
  integer: "long",
  double: "real",
  boolean: "bool",
  string: "string",
};

/** Without what a name in KQL may not have. */
export function plainName(name: string): string {
  return name.replace(/[^\p{L}\p{N}_]/gu, "_");
}

/** The commands that make a table and its mapping, and the job that fills it. */
export function kqlTable({ database, name }: Container, shape: Shape, table: string) {
  const columns = leavesOf(shape, plainName).map(({ name, path, field }) => {
    const type = typeOf(field);
    return {
      name,
      type:
        type === "string" && field.isTime && name !== "id"
          ? "datetime"
          : ((type && kqlTypes[type]) ?? "dynamic"),
      rule: {
        Path: `$${path.map((step) => (isWord(step) ? `.${step}` : `[${escapedString(step)}]`)).join("")}`,
      },
    };
  });
  const all = [
    ...columns,
    {
      name: "_ts",
      type: "datetime",
      rule: { Path: "$._ts", Transform: "DateTimeFromUnixSeconds" },
    },
    { name: "_lsn", type: "long", rule: { Path: "$._lsn" } },
  ];
  // Three backticks would end the string.
  const rules = all.map(({ name, rule }) =>
    JSON.stringify({ Column: name, ...rule }).replaceAll("`", "\\u0060"),
  );
  return {
    commands: [
      `.create table ${kqlName(table)} (\n${all.map(({ name, type }) => `    ${kqlName(name)}: ${type}`).join(",\n")}\n)`,
      `.create-or-alter table ${kqlName(table)} ingestion json mapping '${MAPPING}' \`\`\`[\n    ${rules.join(",\n    ")}\n]\`\`\``,
    ],
    connection: {
      kind: "kustoConnection",
      name: plainName(`${database}_${table}`).replace(/\W/g, "_").slice(0, 60),
      database,
      container: name,
      table,
      mapping: MAPPING,
      retrievalStartDate: "beginning",
    },
  };
}
