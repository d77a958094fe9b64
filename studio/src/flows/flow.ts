import { newId } from "../ui/ids";
import { newItem, readArguments, shownFields, type Values, writeArguments } from "./arguments";
import { operationOf } from "./operations";
import { parametersOf, withParameters } from "./parameters";
import { flowName, OPAQUE } from "./syntax";

export interface Step {
  id: string;
  name: string;
  operation: string;
  /** The ids of streams. One that has not been chosen is empty. */
  inputs: string[];
  values: Values;
  /** The arguments that no field shows. */
  rest: string;
  /** What came before it in the script, such as a comment. */
  before: string;
  /** The step as it was read, which is written back unless the form has changed its meaning. */
  original?: { text: string; rewritten: string; name: string };
}

export interface Flow {
  /** What comes before the first step, such as the parameters, and after the last. */
  head: string;
  tail: string;
  steps: Step[];
}

/** What a step gives. Its id outlasts any renaming. */
export interface Stream {
  id: string;
  name: string;
  step: Step;
  branch?: string;
}

/** The server's reading of a script. */
export interface Description {
  script: string;
  steps: {
    name: string;
    operation: string;
    inputs: string[];
    branches: string[];
    line: number;
    column: number;
    text: string;
  }[];
}

export function streamsOf(step: Step): Stream[] {
  if (step.operation === "sink") return [];
  if (step.operation !== "split") return [{ id: step.id, name: step.name, step }];
  return (step.values.branches ?? []).map(({ id, key }) => ({
    id,
    name: `${step.name}@${key}`,
    step,
    branch: key,
  }));
}

export function findStream(flow: Flow, id: string | undefined): Stream | undefined {
  return flow.steps.flatMap(streamsOf).find((stream) => stream.id === id);
}

export function spell({ step, branch }: Stream): string {
  return [step.name, ...(branch === undefined ? [] : [branch])].map(flowName).join("@");
}

function rewrite(flow: Flow, step: Step): string {
  const inputs = step.inputs.flatMap((id) => findStream(flow, id) ?? []).map(spell);
  const given = writeArguments(operationOf(step.operation).fields, step.values, step.rest);
  const inside = given.join().length > 70 ? `\n  ${given.join(",\n  ")}\n` : given.join(", ");
  const branches = step.values.branches?.map(({ key }) => flowName(key));
  const output = flowName(step.name) + (branches ? `@(${branches.join(", ")})` : "");
  return `${inputs.join(", ")} ${step.operation}(${inside}) ~> ${output}`.trimStart();
}

/** The script of some of the steps, and a way to find the step of one of its lines. */
export function scriptOf(flow: Flow, steps = flow.steps) {
  const pieces = steps.map((step) => {
    const text = rewrite(flow, step);
    return [step.before, text === step.original?.rewritten ? step.original.text : text];
  });
  const join = (parts: string[]) => parts.filter(Boolean).join("\n");
  let lines = flow.head ? flow.head.split("\n").length : 0;
  const lastLines = pieces.map((piece) => {
    lines += join(piece).split("\n").length;
    return lines;
  });
  return {
    text: join([flow.head, ...pieces.flat(), flow.tail]),
    stepAt: (line: number) => steps[lastLines.findIndex((last) => line <= last)],
  };
}

function stepOf(name: string, operation: string, text: string, branches: string[]): Step {
  const { values, rest } = readArguments(operationOf(operation).fields, text);
  if (values.branches)
    values.branches = branches.map((key, i) => newItem(key, values.branches?.[i]?.text));
  return { id: newId(), name, operation, inputs: [], values, rest, before: "" };
}

export function flowOf({ script, steps: described }: Description): Flow {
  const written = described.toSorted((a, b) => a.line - b.line || a.column - b.column);
  const lines = script.split("\n");
  let end = 0;
  const steps = written.map(({ name, operation, text, branches, line }) => {
    const lineStart = lines.slice(0, line - 1).join("\n").length;
    const start = script.indexOf(text, Math.max(end, lineStart));
    const before = script.slice(end, start).trim();
    end = start + text.length;
    return { ...stepOf(name, operation, text, branches), before };
  });
  const flow = { head: steps[0]?.before ?? "", tail: script.slice(end).trim(), steps };
  const ids = new Map(steps.flatMap(streamsOf).map(({ name, id }) => [name, id]));
  for (const [i, step] of steps.entries()) {
    if (i === 0) step.before = "";
    step.inputs = written[i]?.inputs.map((name) => ids.get(name) ?? "") ?? [];
    step.original = {
      text: written[i]?.text ?? "",
      rewritten: rewrite(flow, step),
      name: step.name,
    };
  }
  return flow;
}

/** The step and all that it reads, through streams or as caches, in the script's order. */
export function upstream(flow: Flow, step: Step): Step[] {
  const reached = new Set([step]);
  for (const each of reached) {
    const text = rewrite(flow, each);
    for (const other of flow.steps) {
      const isInput = streamsOf(other).some(({ id }) => each.inputs.includes(id));
      if (isInput || (other.operation === "sink" && text.includes(`${other.name}#`)))
        reached.add(other);
    }
  }
  return flow.steps.filter((each) => reached.has(each));
}

/** The streams that the step could read without reading itself. */
export function candidateInputs(flow: Flow, step: Step): Stream[] {
  const later = new Set([step]);
  for (const each of later) {
    const given = streamsOf(each).map(({ id }) => id);
    for (const other of flow.steps)
      if (other.inputs.some((id) => given.includes(id))) later.add(other);
  }
  return flow.steps.filter((each) => !later.has(each)).flatMap(streamsOf);
}

/** The label of the first thing that the step needs and does not have. */
export function missingFrom(flow: Flow, step: Step): string | undefined {
  const { inputs, fields } = operationOf(step.operation);
  const gap = step.inputs.findIndex((id) => !findStream(flow, id));
  if (gap >= 0) return inputs[gap] ?? inputs.at(-1);
  return shownFields(fields, step.values).find((field) => {
    const { id, control, isRequired } = field;
    const items = step.values[id] ?? [];
    // Only a split's last branch has a name and no condition.
    const named = control !== "list" ? [] : id === "branches" ? items.slice(0, -1) : items;
    if (named.some(({ key, text }) => key && !text.trim())) return true;
    const needsNames = control === "list" && field.form === "declaration";
    if (needsNames && items.some(({ key, text }) => !key && text.trim())) return true;
    // What was read from a script may say it in a way that no field shows.
    return isRequired && !items.some(({ text }) => text.trim()) && !(step.original && step.rest);
  })?.label;
}

export function changeStep(flow: Flow, id: string, change: Partial<Step>): Flow {
  return {
    ...flow,
    steps: flow.steps.map((step) => (step.id === id ? { ...step, ...change } : step)),
  };
}

function redirect(steps: Step[], from: string[], to: string): Step[] {
  return steps.map((step) => ({
    ...step,
    inputs: step.inputs.map((id) => (from.includes(id) ? to : id)),
  }));
}

/** The first of `stem1`, `stem2` and so on that is not taken. */
export function freeName(stem: string, taken: string[]): string {
  let number = 1;
  while (taken.includes(`${stem}${number}`)) number += 1;
  return `${stem}${number}`;
}

/** A transformation goes between the stream and its readers, unless it starts a branch. */
export function addStep(
  flow: Flow,
  operation: string,
  after?: Stream,
  isBranch = false,
): [Flow, Step] {
  const { inputs, initial = "" } = operationOf(operation);
  const stem = operation === "foldDown" ? "flatten" : operation;
  const name = freeName(
    stem,
    flow.steps.map((each) => each.name),
  );
  const step = stepOf(name, operation, `(${initial})`, ["matching", "rest"]);
  step.inputs = inputs.map((_, i) => (i === 0 && after ? after.id : ""));
  const [output] = streamsOf(step);
  const steps =
    after && output && !isBranch ? redirect(flow.steps, [after.id], output.id) : flow.steps;
  const place = after && output && !isBranch ? flow.steps.indexOf(after.step) + 1 : steps.length;
  return [{ ...flow, steps: steps.toSpliced(place, 0, step) }, step];
}

/** Its readers then read what it did. */
export function removeStep(flow: Flow, step: Step): Flow {
  const input = findStream(flow, step.inputs[0]);
  const { steps } = input && !step.values.branches ? renameStep(flow, step, spell(input)) : flow;
  const others = steps.filter(({ id }) => id !== step.id);
  return {
    ...flow,
    steps: redirect(
      others,
      streamsOf(step).map(({ id }) => id),
      step.inputs[0] ?? "",
    ),
  };
}

/** Replaces what matches in every argument, except in strings and comments. */
function replaceMentions(flow: Flow, pattern: string, replacement: string): Flow {
  const mention = new RegExp(`(${pattern})|${OPAQUE.source}`, "g");
  const edit = (text: string) =>
    text.replace(mention, (found, isMention) => (isMention ? replacement : found));
  const steps = flow.steps.map((each) => ({
    ...each,
    rest: edit(each.rest),
    values: Object.fromEntries(
      Object.entries(each.values).map(([id, items]) => [
        id,
        items?.map((item) => ({ ...item, text: edit(item.text) })),
      ]),
    ),
  }));
  return { ...flow, steps };
}

const patternOf = (name: string) => flowName(name).replace(/[^\w\s]/g, "\\$&");

/** Also where expressions name its columns, as in `orders@id`. */
export function renameStep(flow: Flow, step: Step, name: string): Flow {
  const mention = `(?<![\\w@$])${patternOf(step.name)}(?=[@#])`;
  return changeStep(replaceMentions(flow, mention, name), step.id, { name });
}

export function renameParameter(flow: Flow, old: string, name: string): Flow {
  const all = parametersOf(flow.head).map((each) => (each.name === old ? { ...each, name } : each));
  const renamed = replaceMentions(flow, `\\$${patternOf(old)}(?!\\w)`, `$${name}`);
  return { ...renamed, head: withParameters(flow.head, all) };
}
