// The controls that edit one expression, with as little code to write as it allows.
import { Anchor, Autocomplete, Group, Select, Stack, Text } from "@mantine/core";
import { IconX } from "@tabler/icons-react";
import { useMemo, useState } from "react";
import { CodeEditor } from "../editor/CodeEditor";
import { IconButton } from "../ui/controls";
import type { ListField } from "./arguments";
import type { Path } from "./columns";
import classes from "./flow.module.css";
import { expressionSupport } from "./language";
import {
  conditionOf,
  literalOf,
  newRule,
  type Rule,
  type Rules,
  rulesOf,
  takesValue,
  tests,
  typedOf,
} from "./rules";
import { callOf, splitAt } from "./syntax";

/** The columns of a step's inputs. */
export interface Scope {
  /** Of the first input. */
  columns: { name: string }[];
  paths: Path[];
  /** Those of each input, with its name before them. */
  sides: Path[][];
  /** The flow's, as an expression spells them. */
  parameters: Path[];
}

export interface EditorProps {
  label: string;
  text: string;
  change: (text: string) => void;
  scope: Scope;
}

export function choicesOf(labels: Record<string, string>) {
  return Object.entries(labels).map(([value, label]) => ({ value, label }));
}

export function Expression({ label, text, change, scope }: EditorProps) {
  const extensions = useMemo(
    () => expressionSupport([...scope.paths, ...scope.parameters]),
    [scope],
  );
  return (
    <div className={classes.grows}>
      <CodeEditor
        isField
        label={label}
        placeholder="Expression"
        value={text}
        onChange={change}
        extensions={extensions}
      />
    </div>
  );
}

/** Shows every choice until something else is typed. */
export function Suggesting(
  props: Omit<EditorProps, "scope"> & { data: string[]; placeholder: string },
) {
  const { label, text, change, data, placeholder } = props;
  const shown = data.includes(text)
    ? data
    : data.filter((each) => each.toLowerCase().includes(text.toLowerCase()));
  return (
    <Autocomplete
      className={classes.grows}
      aria-label={label}
      placeholder={placeholder}
      data={[...new Set(shown)].slice(0, 200)}
      filter={({ options }) => options}
      value={text}
      onChange={change}
    />
  );
}

function Column({ scope, paths = scope.paths, ...rest }: EditorProps & { paths?: Path[] }) {
  return <Suggesting {...rest} placeholder="Column" data={paths.map(({ text }) => text)} />;
}

export const columnTypes =
  "string long integer double decimal(18,2) boolean date timestamp string[]".split(" ");

function Type(props: EditorProps) {
  return <Suggesting {...props} placeholder="Type" data={columnTypes} />;
}

const aggregates = {
  count: "Count",
  countDistinct: "Count distinct",
  sum: "Sum",
  avg: "Average",
  min: "Least",
  max: "Greatest",
  first: "First",
  last: "Last",
  collect: "Collect",
};

const windowed = {
  ...aggregates,
  lag: "Previous",
  lead: "Next",
  rowNumber: "Row number",
};

function Aggregate({ functions, ...props }: EditorProps & { functions: Record<string, string> }) {
  const { label, text, change } = props;
  const [parts, setParts] = useState(() => {
    const call = callOf(text);
    if (!text) return { name: "sum", inside: "" };
    const isSimple =
      call && Object.hasOwn(functions, call.name) && splitAt(",", call.inside).length < 2;
    return isSimple && call.name ? call : { name: "", inside: "" };
  });
  function set(next: typeof parts) {
    setParts(next);
    if (next.name === "rowNumber") change("rowNumber()");
    else if (next.name)
      change(next.inside || next.name === "count" ? `${next.name}(${next.inside})` : "");
  }
  return (
    <>
      <Select
        w={118}
        aria-label={`${label}, function`}
        data={choicesOf({ ...functions, "": "Expression" })}
        allowDeselect={false}
        value={parts.name}
        onChange={(name) => set({ ...parts, name: name ?? "" })}
      />
      {parts.name === "rowNumber" ? null : parts.name ? (
        <Column
          {...props}
          label={`${label}, column`}
          text={parts.inside}
          change={(inside) => set({ ...parts, inside })}
        />
      ) : (
        <Expression {...props} />
      )}
    </>
  );
}

function RuleRow(props: {
  label: string;
  rule: Rule;
  scope: Scope;
  isMatch: boolean;
  change: (rule: Rule) => void;
}) {
  const { label, rule, scope, isMatch, change } = props;
  const parameters = scope.parameters.map(({ text }) => text);
  const literal = (typed: string, column: string) =>
    parameters.includes(typed)
      ? typed
      : literalOf(
          typed,
          scope.paths.find(({ text }) => text === column),
        );
  return (
    <>
      <Column
        label={`${label}, column`}
        scope={scope}
        paths={isMatch ? scope.sides[0] : undefined}
        text={rule.column}
        change={(column) =>
          change({
            ...rule,
            column,
            value: isMatch ? rule.value : literal(typedOf(rule.value), column),
          })
        }
      />
      <Select
        w={116}
        aria-label={`${label}, test`}
        data={choicesOf(tests)}
        allowDeselect={false}
        value={rule.test}
        onChange={(test) => change({ ...rule, test: test as Rule["test"] })}
      />
      {takesValue(rule) && isMatch && (
        <Column
          label={`${label}, other column`}
          scope={scope}
          paths={scope.sides[1]}
          text={rule.value}
          change={(value) => change({ ...rule, value })}
        />
      )}
      {takesValue(rule) && !isMatch && (
        <Suggesting
          label={`${label}, value`}
          placeholder="Value"
          data={parameters}
          text={typedOf(rule.value)}
          change={(typed) => change({ ...rule, value: literal(typed, rule.column) })}
        />
      )}
    </>
  );
}

const ALWAYS = "true()";

function Condition({ isMatch = false, ...props }: EditorProps & { isMatch?: boolean }) {
  const { text, change, scope } = props;
  const [simple, setSimple] = useState(() => rulesOf(text, isMatch));
  const [isAlways, setAlways] = useState(text === ALWAYS);
  function takeEveryRow() {
    setAlways(true);
    change(ALWAYS);
  }
  function set(next: Rules) {
    setAlways(false);
    setSimple(next);
    change(conditionOf(next));
  }
  const link = (label: string, onClick: () => void) => (
    <Anchor component="button" size="sm" onClick={onClick}>
      {label}
    </Anchor>
  );
  if (isAlways) {
    return (
      <Group className={classes.grows} gap={16} mih={30}>
        <Text>Every row</Text>
        {link("Add a condition", () => set({ joint: "&&", rules: [newRule()] }))}
      </Group>
    );
  }
  if (!simple) {
    const asRules = rulesOf(text, isMatch);
    return (
      <Stack className={classes.grows} gap={6}>
        <Group>
          <Expression {...props} />
        </Group>
        {asRules && <Group>{link("Pick from lists", () => setSimple(asRules))}</Group>}
      </Stack>
    );
  }
  const { joint, rules } = simple;
  return (
    <Stack className={classes.grows} gap={6}>
      {rules.map((rule, i) => (
        <Group key={rule.id} gap={6} wrap="nowrap">
          <RuleRow
            label={`Condition ${i + 1}`}
            {...{ rule, scope, isMatch }}
            change={(changed) => set({ joint, rules: rules.with(i, changed) })}
          />
          {rules.length > 1 && (
            <IconButton
              label={`Remove condition ${i + 1}`}
              icon={IconX}
              onClick={() => set({ joint, rules: rules.toSpliced(i, 1) })}
            />
          )}
        </Group>
      ))}
      <Group gap={16}>
        {link("Add a condition", () => set({ joint, rules: [...rules, newRule()] }))}
        {link("Write an expression", () => setSimple(undefined))}
        {!text && rules.length === 1 && link("Take every row", takeEveryRow)}
        {rules.length > 1 && (
          <Select
            w={140}
            ml="auto"
            aria-label="How many must hold"
            data={choicesOf({ "&&": "All must hold", "||": "Any may hold" })}
            allowDeselect={false}
            value={joint}
            onChange={(next) => set({ joint: next as Rules["joint"], rules })}
          />
        )}
      </Group>
    </Stack>
  );
}

export const editors: Record<ListField["editor"], (props: EditorProps) => React.ReactNode> = {
  expression: Expression,
  column: Column,
  type: Type,
  aggregate: (props) => <Aggregate {...props} functions={aggregates} />,
  windowed: (props) => <Aggregate {...props} functions={windowed} />,
  condition: Condition,
  match: (props) => <Condition {...props} isMatch />,
};
