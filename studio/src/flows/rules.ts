// Conditions that are simple enough to be picked from lists.

import { escapedString } from "../query/languages/names";
import { newId } from "../ui/ids";
import type { Path } from "./columns";
import { callOf, NAME, splitAt, stringOf } from "./syntax";

export const tests = {
  "==": "is",
  "!=": "is not",
  ">": "is more than",
  ">=": "is at least",
  "<": "is less than",
  "<=": "is at most",
  startsWith: "starts with",
  endsWith: "ends with",
  like: "is like",
  isNull: "is null",
  "!isNull": "is not null",
} as const;

export interface Rule {
  id: string;
  column: string;
  test: keyof typeof tests;
  /** As the script spells it. */
  value: string;
}

export interface Rules {
  joint: "&&" | "||";
  rules: Rule[];
}

const PATH = `${NAME}(?:[.@]${NAME})*`;
const LITERAL = String.raw`'(?:[^'\\]|\\.)*'|-?\d+(?:\.\d+)?L?|true\(\)|false\(\)|\$\w+`;

export function newRule(rule: Partial<Rule> = {}): Rule {
  return { id: newId(), column: "", test: "==", value: "", ...rule };
}

export const takesValue = ({ test }: Rule): boolean => !test.endsWith("isNull");

function ruleOf(text: string, isMatch: boolean): Rule | undefined {
  const value = isMatch ? PATH : LITERAL;
  const [, column, test, given] =
    new RegExp(`^(${PATH})\\s*([=!<>]=|[<>])\\s*(${value})$`, "u").exec(text) ?? [];
  if (test) return newRule({ column, test: test as Rule["test"], value: given });
  const call = callOf(text.replace(/^!/, ""));
  const name = `${text.startsWith("!") ? "!" : ""}${call?.name}`;
  const parts = new RegExp(`^(${PATH})(?:\\s*,\\s*(${value}))?$`, "u").exec(call?.inside ?? "");
  if (!parts || !Object.hasOwn(tests, name)) return undefined;
  const rule = newRule({ column: parts[1], test: name as Rule["test"], value: parts[2] ?? "" });
  return takesValue(rule) === (parts[2] !== undefined) ? rule : undefined;
}

/** In a match, columns are compared with columns. Gives nothing for a condition that is not simple. */
export function rulesOf(text: string, isMatch: boolean): Rules | undefined {
  if (!text.trim()) return { joint: "&&", rules: [newRule()] };
  const joint = splitAt("||", text).length > 1 ? "||" : "&&";
  const rules = splitAt(joint, text).map((each) => ruleOf(each, isMatch));
  return rules.every((rule) => rule !== undefined) ? { joint, rules } : undefined;
}

/** Nothing while a rule is half done, since part of a condition would mean something else. */
export function conditionOf({ joint, rules }: Rules): string {
  const begun = rules.filter(({ column, value }) => column || value);
  if (begun.some((rule) => !rule.column || (takesValue(rule) && !rule.value))) return "";
  return begun
    .map((rule) => {
      const { column, test, value } = rule;
      if (!takesValue(rule)) return `${test}(${column})`;
      return /^\w/.test(test) ? `${test}(${column}, ${value})` : `${column} ${test} ${value}`;
    })
    .join(` ${joint} `);
}

/** What is typed is text, unless the column is of a type that it spells a value of. */
export function literalOf(typed: string, column: Path | undefined): string {
  const type = column?.type ?? "string";
  if (typed === "") return "";
  if (type === "boolean" && /^(true|false)$/.test(typed)) return `${typed}()`;
  const isNumeric = /^(byte|short|integer|long|float|double|decimal|any)/.test(type);
  return isNumeric && /^-?\d+(\.\d+)?$/.test(typed) ? typed : escapedString(typed);
}

export function typedOf(literal: string): string {
  return stringOf(literal) ?? literal.replace(/^(\w+)\(\)$|^([-\d.]+)L$/, "$1$2");
}
