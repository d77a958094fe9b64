import type { Container } from "../api/catalog";
import { type Field, type FieldType, ownFields, type Shape, typeOf } from "../query/fields";
import { isWord, sqlName, sqlString } from "../query/languages/names";

const MOST_COLUMNS = 200;
const TEXT = "varchar(max)";
const sqlTypes: Partial<Record<FieldType, string>> = {
  integer: "bigint",
  double: "float",
  boolean: "bit",
};

interface Leaf {
  name: string;
  path: string[];
  field: Field;
}

/** Small objects are taken apart, so that `device.model` is the column `device_model`. */
function* leavesUnder(fields: [string, Field][], above: string[]): Generator<Omit<Leaf, "name">> {
  for (const [name, field] of fields) {
    const path = [...above, name];
    const { size } = field.fields;
    const isSmall = typeOf(field) === "object" && size > 0 && size <= 20 && path.length < 4;
    if (isSmall) yield* leavesUnder([...field.fields], path);
    else yield { path, field };
  }
}

/** The columns of a flat table of the documents. Their names differ by more than case. */
export function leavesOf(shape: Shape, spell: (name: string) => string = (name) => name): Leaf[] {
  const used = new Set<string>();
  const leaves = [...leavesUnder(ownFields(shape), [])];
  if (leaves.length === 0)
    leaves.push({
      path: ["id"],
      field: { types: new Map([["string", ["id"]]]), fields: new Map() },
    });
  return leaves.slice(0, MOST_COLUMNS).map((leaf) => {
    const wanted = spell(leaf.path.join("_").slice(0, 60)) || "_";
    let name = wanted;
    for (let n = 2; used.has(name.toLowerCase()); n += 1) name = `${wanted}_${n}`;
    used.add(name.toLowerCase());
    return { ...leaf, name };
  });
}

/** In full fidelity each step has a suffix. Only text needs the last, which `id` does not have. */
function suffixed({ path, field }: Leaf): string[] {
  const type = typeOf(field);
  const steps = path.flatMap((step, i) => (i > 0 ? ["object", step] : step));
  const column = type && !sqlTypes[type] ? field.types.get(type) : undefined;
  return [...steps, ...(column?.slice(steps.length) ?? [])];
}

function declarationOf(leaf: Leaf, isFullFidelity: boolean): string {
  const { name, path, field } = leaf;
  const type = typeOf(field);
  const steps = isFullFidelity ? suffixed(leaf) : path;
  const spelled = steps.map((step) => `.${isWord(step) ? step : JSON.stringify(step)}`).join("");
  const from = spelled === `.${name}` ? "" : ` ${sqlString(`$${spelled}`)}`;
  return `${sqlName(name)} ${(type && sqlTypes[type]) ?? TEXT}${from}`;
}

function rowset({ database, name }: Container, shape: Shape): string {
  const columns = leavesOf(shape).map((leaf) => declarationOf(leaf, shape.isFullFidelity));
  const connection = sqlString(`account=parallax;database=${database}`);
  return [
    `FROM OPENROWSET('CosmosDB', ${connection}, ${sqlName(name)})`,
    `WITH (\n    ${columns.join(",\n    ")}\n) AS documents`,
  ].join("\n");
}

export function selectTop(container: Container, shape: Shape): string {
  return `SELECT TOP 100 *\n${rowset(container, shape)};\n`;
}

export function createView(container: Container, shape: Shape): string {
  const view = sqlName(`${container.name.slice(0, 100)}_view`);
  return `CREATE VIEW ${view} AS\nSELECT *\n${rowset(container, shape)};\nGO\n\nSELECT TOP 100 * FROM ${view};\n`;
}
