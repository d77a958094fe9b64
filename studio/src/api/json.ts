import { LosslessNumber, parse, stringify } from "lossless-json";

/** A number is a `LosslessNumber` only if JavaScript would round or respell it. */
export type Json = null | boolean | number | LosslessNumber | string | Json[] | JsonObject;
export type JsonObject = { [name: string]: Json };

function parseNumber(text: string): number | LosslessNumber {
  const number = Number(text);
  return String(number) === text ? number : new LosslessNumber(text);
}

/** For text that holds users' data. Throws a SyntaxError. */
export function parseJson(text: string): Json {
  return parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue }) as Json;
}

export function writeJson(value: unknown, indent?: number): string {
  return stringify(value, null, indent) ?? "null";
}

export function isObject(value: Json | undefined): value is JsonObject {
  if (typeof value !== "object" || value === null) return false;
  return !Array.isArray(value) && !(value instanceof LosslessNumber);
}
