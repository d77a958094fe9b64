import { type Field, ownFields, typeOf } from "../query/fields";
import { declarationOf, type Item, newItem } from "./arguments";
import { callOf, flowName, splitAt } from "./syntax";

/** A column or a member of one, as an expression spells it. */
export interface Path {
  text: string;
  type: string;
}

export function pathsOf(columns: { name: string; type: string }[], prefix = ""): Path[] {
  return columns.flatMap(({ name, type }) => {
    const text = prefix + flowName(name);
    const struct = callOf(type.replace(/(\[\])+$/, ""));
    const members =
      struct?.name === ""
        ? splitAt(",", struct.inside).flatMap((each) => declarationOf(each) ?? [])
        : [];
    return [
      { text, type },
      ...pathsOf(
        members.map(({ key, text }) => ({ name: key, type: text })),
        `${text}.`,
      ),
    ];
  });
}

function typeText(field: Field): string {
  const type = typeOf(field);
  if (type === "array") return `${field.element ? typeText(field.element) : "string"}[]`;
  if (type === "integer") return "long";
  const members = type === "object" ? projectionOf(field) : [];
  if (members.length > 0)
    return `(${members.map(({ key, text }) => `${flowName(key)} as ${text}`).join(", ")})`;
  return type === "double" || type === "boolean" ? type : "string";
}

/** A source's columns. A script cannot spell a name that has a brace, or tell two apart by case. */
export function projectionOf(shape: Field): Item[] {
  const seen = new Set<string>();
  return ownFields(shape)
    .filter(
      ([name]) =>
        /^[^}]+$/.test(name) && !seen.has(name.toLowerCase()) && seen.add(name.toLowerCase()),
    )
    .map(([name, field]) => newItem(name, typeText(field)));
}
