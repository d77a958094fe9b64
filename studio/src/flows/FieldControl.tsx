import {
  Anchor,
  Autocomplete,
  Checkbox,
  Group,
  NumberInput,
  Select,
  Stack,
  TagsInput,
  Text,
  TextInput,
} from "@mantine/core";
import { IconX } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { escapedString } from "../query/languages/names";
import { IconButton } from "../ui/controls";
import { type Field, type Item, type ListField, newItem, type OptionField } from "./arguments";
import { choicesOf, editors, type Scope, Suggesting } from "./editors";
import classes from "./flow.module.css";
import { stringOf, stringsOf } from "./syntax";

interface ControlProps<Kind> {
  field: Kind;
  items: Item[];
  change: (items: Item[]) => void;
  scope: Scope;
  containers: string[];
  services: string[];
  /** More to do with a list, such as filling it in. */
  action?: ReactNode;
}

function OptionControl({ field, items, change, scope, ...known }: ControlProps<OptionField>) {
  const { label, placeholder, description } = field;
  const text = items[0]?.text ?? "";
  const set = (next: string) => change([newItem("", next)]);
  const setString = (value: string) => set(value && escapedString(value));
  switch (field.control) {
    case "flag": {
      const isOn = text ? text === "true" : (field.isOnByDefault ?? false);
      return <Checkbox label={label} checked={isOn} onChange={() => set(String(!isOn))} />;
    }
    case "choice":
      return (
        <Select
          {...{ label, placeholder }}
          data={choicesOf(field.choices ?? {})}
          allowDeselect={false}
          value={text || null}
          onChange={(next) => set(next ?? "")}
        />
      );
    case "number":
      return (
        <NumberInput
          {...{ label, placeholder }}
          allowDecimal={false}
          value={text.replace("L", "")}
          onChange={(number) => set(/\d/.test(String(number)) ? `${number}L` : "")}
        />
      );
    case "container":
    case "service":
      if (field.control === "service" && !text && known.services.length === 0) return null;
      return (
        <Autocomplete
          {...{ label, placeholder }}
          data={field.control === "service" ? known.services : known.containers}
          value={stringOf(text) ?? ""}
          onChange={setString}
        />
      );
    case "text":
      return (
        <TextInput
          {...{ label, placeholder, description }}
          value={stringOf(text) ?? ""}
          onChange={(event) => setString(event.currentTarget.value)}
        />
      );
    case "names": {
      const columns = scope.paths.filter(({ text }) => /^\w+$/.test(text));
      return (
        <TagsInput
          label={label}
          placeholder={text ? undefined : placeholder}
          data={[
            ...new Set(
              columns.map((column) => (field.id === "partitionKey" ? "/" : "") + column.text),
            ),
          ]}
          value={stringsOf(text) ?? []}
          onChange={(names) =>
            set(names.length > 0 ? `[${names.map(escapedString).join(", ")}]` : "")
          }
        />
      );
    }
  }
}

function ItemRow(props: {
  field: ListField;
  item: Item;
  label: string;
  scope: Scope;
  isFallback: boolean;
  change: (item: Item) => void;
}) {
  const { field, item, label, scope, change } = props;
  const Editor = editors[field.editor];
  const isOptionalName = field.editor === "column";
  const rename = (key: string) => change({ ...item, key: key.replaceAll("}", "") });
  const name = field.choices ? (
    <Select
      w={170}
      aria-label={`${label}, kind`}
      data={choicesOf(field.choices)}
      allowDeselect={false}
      value={item.key}
      onChange={(key) => change({ ...item, key: key ?? "" })}
    />
  ) : field.namesColumns ? (
    <Suggesting
      label={`${label}, column`}
      placeholder="Column"
      data={scope.columns.map((column) => column.name)}
      text={item.key}
      change={rename}
    />
  ) : (
    field.form !== "plain" && (
      <TextInput
        w={130}
        aria-label={`${label}, name`}
        placeholder={isOptionalName ? "Rename to" : "Name"}
        value={item.key}
        onChange={(event) => rename(event.currentTarget.value)}
      />
    )
  );
  return (
    <div
      className={classes.item}
      data-stacked={(field.editor === "condition" && !props.isFallback) || undefined}
    >
      {!isOptionalName && name}
      {props.isFallback ? (
        <Text c="dimmed" lh="30px">
          takes the rows that match no other
        </Text>
      ) : (
        <Editor
          label={label}
          scope={scope}
          text={item.text}
          change={(text) => change({ ...item, text })}
        />
      )}
      {isOptionalName && name}
    </div>
  );
}

function ListControl({ field, items: given, change, scope, action }: ControlProps<ListField>) {
  const blank = () =>
    newItem(
      Object.keys(field.choices ?? {})[0] ??
        (field.form === "branch" ? `branch${given.length}` : ""),
    );
  const [first] = useState(blank);
  const items =
    given.length > 0 || (field.editor === "type" && !field.isRequired) ? given : [first];
  const [hasFallback] = useState(field.form === "branch" && !given.at(-1)?.text);
  const fallback = hasFallback ? items.at(-1) : undefined;
  return (
    <Stack component="fieldset" className={classes.list} gap={6}>
      <legend>{field.label}</legend>
      {items.map((item, i) => {
        const label =
          field.isSingle && items.length === 1 ? field.label : `${field.label} ${i + 1}`;
        return (
          <Group key={item.id} gap={2} wrap="nowrap" align="flex-start">
            <ItemRow
              {...{ field, item, label, scope }}
              isFallback={item === fallback}
              change={(changed) => change(items.with(i, changed))}
            />
            {!field.isSingle && item !== fallback && (
              <IconButton
                label={`Remove ${label}`}
                icon={IconX}
                disabled={given.length === 0}
                onClick={() => change(items.toSpliced(i, 1))}
              />
            )}
          </Group>
        );
      })}
      {!field.isSingle && (
        <Group gap={16}>
          <Anchor
            component="button"
            size="sm"
            aria-label={`Add to ${field.label}`}
            onClick={() => change(items.toSpliced(items.length - (fallback ? 1 : 0), 0, blank()))}
          >
            Add
          </Anchor>
          {action}
        </Group>
      )}
    </Stack>
  );
}

export function FieldControl({ field, ...props }: ControlProps<Field>) {
  if (field.control === "list") return <ListControl field={field} {...props} />;
  if (field.control !== "place") return <OptionControl field={field} {...props} />;
  return (
    <Select
      label={field.label}
      placeholder="As its dataset or its arguments say"
      data={Object.entries(field.places).map(([value, { label }]) => ({ value, label }))}
      allowDeselect={false}
      value={props.items[0]?.key ?? null}
      onChange={(key) => props.change([newItem(key ?? "")])}
    />
  );
}
