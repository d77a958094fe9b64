// The arguments of a step as the fields of a form, and back.
import { newId } from "../ui/ids";
import {
  callOf,
  closed,
  flowName,
  NAME,
  outline,
  splitAt,
  stringOf,
  stringsOf,
  unquoteName,
} from "./syntax";

/** A row of a field. Its `text` is as the script spells it, and its `key` is a name or a choice. */
export interface Item {
  id: string;
  key: string;
  text: string;
}

export type Values = Record<string, Item[] | undefined>;

interface Common {
  id: string;
  label: string;
  isRequired?: boolean;
  /** Looks only at the fields before it. */
  when?: (values: Values) => boolean;
}

/** `id: value` */
export interface OptionField extends Common {
  control: "text" | "number" | "choice" | "flag" | "names" | "container" | "service";
  choices?: Record<string, string>;
  placeholder?: string;
  description?: string;
  isOnByDefault?: boolean;
}

/** Which kind of source or sink it is. Each choice stands for some options. */
export interface PlaceField extends Common {
  control: "place";
  places: Record<string, { label: string; options: string[] }>;
}

/** Arguments that are not options. */
export interface ListField extends Common {
  control: "list";
  /** The call that holds them, such as `groupBy`. */
  clause?: string;
  /** `key = text`, `key as text`, `key(text)`, or the text alone. A branch's key is its name. */
  form: "assignment" | "declaration" | "call" | "plain" | "branch";
  editor: "expression" | "column" | "aggregate" | "windowed" | "condition" | "match" | "type";
  /** For calls. A key may have the last argument too, as in "asc,true". */
  choices?: Record<string, string>;
  /** Items can be neither added nor removed. */
  isSingle?: boolean;
  /** An assignment's key may be empty, which is spelled `{}`. */
  isNameOptional?: boolean;
  /** The keys are columns of the input. */
  namesColumns?: boolean;
}

export type Field = OptionField | PlaceField | ListField;

const OPTION = /^(\w+)\s*:(?!=)\s*([\s\S]*)$/;
const ASSIGNMENT = new RegExp(String.raw`^(${NAME})\s*=(?!=)\s*([\s\S]*)$`, "u");
const DECLARATION = new RegExp(String.raw`^(${NAME})\s+as\s+([\s\S]*)$`, "u");

export function newItem(key = "", text = ""): Item {
  return { id: newId(), key, text };
}

/** The members of `name as type, ...`. */
export function declarationOf(argument: string): Item | undefined {
  const [, name, type] = DECLARATION.exec(argument) ?? [];
  return name === undefined ? undefined : newItem(unquoteName(name), type);
}

function itemOf({ form, choices = {} }: ListField, argument: string): Item | undefined {
  if (OPTION.test(argument)) return undefined;
  if (form === "declaration") return declarationOf(argument);
  if (form === "call") {
    const call = callOf(argument);
    const [text, ...rest] = splitAt(",", call?.inside ?? "");
    const key = [call?.name, ...rest].join();
    return Object.hasOwn(choices, key) ? newItem(key, text) : undefined;
  }
  const [, name, text] = (form === "assignment" && ASSIGNMENT.exec(argument)) || [];
  return name === undefined ? newItem("", argument) : newItem(unquoteName(name), text);
}

function argumentOf({ form, isNameOptional }: ListField, { key, text: raw }: Item): string {
  const text = closed(raw.trim());
  if (form === "declaration") return `${flowName(key)} as ${text}`;
  const isNamed = key || (isNameOptional && callOf(text)?.name !== "each");
  if (form === "assignment" && isNamed) return `${flowName(key)} = ${text}`;
  if (form !== "call") return text;
  const [name, ...rest] = key.split(",");
  return `${name}(${[text, ...rest].join(", ")})`;
}

function canShow({ control, choices = {} }: OptionField, text: string): boolean {
  if (control === "flag") return text === "true" || text === "false";
  if (control === "number") return /^-?\d{1,15}L?$/.test(text);
  if (control === "choice") return Object.hasOwn(choices, text);
  return (control === "names" ? stringsOf(text) : stringOf(text)) !== undefined;
}

/** Takes from `rest` the arguments that the field can show. */
function take(field: Field, rest: Set<{ text: string }>): Item[] {
  const items: Item[] = [];
  if (field.control === "place") {
    const find = (option: string) =>
      [...rest].find(({ text }) => text.replace(/:\s*/, ": ") === option);
    const place = Object.entries(field.places).find(([, { options }]) => options.every(find));
    for (const option of place?.[1].options ?? []) rest.delete(find(option) ?? { text: "" });
    return place ? [newItem(place[0])] : [];
  }
  for (const argument of rest) {
    let found: (Item | undefined)[] = [undefined];
    if (field.control !== "list") {
      const [, name, text = ""] = OPTION.exec(argument.text) ?? [];
      if (name === field.id && canShow(field, text)) found = [newItem("", text)];
    } else if (field.clause) {
      const call = callOf(argument.text);
      if (call?.name === field.clause && items.length === 0) {
        found = splitAt(",", call.inside).map((each) => itemOf(field, each));
      }
    } else if (!field.isSingle || items.length === 0) {
      found = [itemOf(field, argument.text)];
    }
    if (found.length === 0 || !found.every((item) => item !== undefined)) continue;
    items.push(...found);
    rest.delete(argument);
  }
  return items;
}

export function shownFields(fields: Field[], values: Values): Field[] {
  return fields.filter((field) => field.when?.(values) ?? true);
}

/** What no field can show is kept in `rest`, so no argument is lost. */
export function readArguments(fields: Field[], stepText: string): { values: Values; rest: string } {
  const bare = outline(stepText);
  const inside = stepText.slice(bare.indexOf("(") + 1, bare.indexOf(")"));
  const rest = new Set(splitAt(",", inside).map((text) => ({ text })));
  const values: Values = {};
  for (const field of fields) {
    if (field.when?.(values) ?? true) values[field.id] = take(field, rest);
  }
  return { values, rest: [...rest].map(({ text }) => closed(text)).join(", ") };
}

export function writeArguments(fields: Field[], values: Values, rest: string): string[] {
  const [lists, options]: [string[], string[]] = [[], []];
  for (const field of shownFields(fields, values)) {
    const items = values[field.id] ?? [];
    const filled = items.filter(({ text }) => text.trim());
    if (field.control === "place")
      options.push(...(field.places[items[0]?.key ?? ""]?.options ?? []));
    else if (field.control !== "list")
      options.push(...filled.map(({ text }) => `${field.id}: ${text}`));
    else if (!field.clause) lists.push(...filled.map((item) => argumentOf(field, item)));
    else if (filled.length > 0) {
      const members = filled.map((item) => argumentOf(field, item));
      const isLong = members.join().length > 60;
      lists.push(
        `${field.clause}(${isLong ? `\n    ${members.join(",\n    ")}\n  ` : members.join(", ")})`,
      );
    }
  }
  return [...lists, ...options, ...(rest.trim() ? [closed(rest.trim())] : [])];
}
