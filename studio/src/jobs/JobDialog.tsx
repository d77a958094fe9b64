import {
  Box,
  Checkbox,
  NativeSelect,
  NumberInput,
  PasswordInput,
  SimpleGrid,
  Text,
  Textarea,
  TextInput,
} from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useState } from "react";
import { type ContainerName, refreshCatalog } from "../api/catalog";
import { type Job, refreshJobs, saveJob } from "../api/jobs";
import type { Json, JsonObject } from "../api/json";
import { valueAt } from "../container/item";
import { partitionKeyOf } from "../container/options";
import { SourceField } from "../container/pickers";
import { Disclosure } from "../ui/controls";
import { DialogForm, notify } from "../ui/dialogs";
import { type Field, type JobForm, withValue } from "./forms";
import { showJobs } from "./open";

function headersOf(text: string): JsonObject {
  const lines = text.split("\n").filter((line) => line.trim());
  if (!lines.every((line) => line.includes(":")))
    throw new Error("Write each header as Name: value.");
  return Object.fromEntries(lines.map((line) => line.split(/:(.*)/, 2).map((part) => part.trim())));
}

/** From what an input holds to what the definition does. */
function parse({ type }: Field, typed: string): Json | undefined {
  if (typed.trim() === "") return undefined;
  if (type === "number") return Number(typed);
  if (type === "flag") return typed === "true";
  if (type === "paths") return partitionKeyOf(typed).paths;
  if (type === "headers") return headersOf(typed);
  return type === "secret" ? typed : typed.trim();
}

function FieldInput({
  field,
  value,
  set,
  disabled,
}: {
  field: Field;
  value: string;
  set: (value: string) => void;
  disabled: boolean;
}) {
  const { type, choices, label, description, placeholder, isRequired: required } = field;
  const common = {
    label,
    description,
    placeholder: disabled ? undefined : placeholder,
    required,
    disabled,
    value,
  };
  const onChange = (event: { currentTarget: { value: string } }) => set(event.currentTarget.value);
  if (choices) {
    const all = Object.entries(
      value in choices || !value ? choices : { ...choices, [value]: value },
    );
    return (
      <NativeSelect
        {...common}
        data={all.map(([value, label]) => ({ value, label }))}
        onChange={onChange}
      />
    );
  }
  if (type === "flag")
    return (
      <Checkbox
        label={label}
        checked={value === "true"}
        onChange={(event) => set(String(event.currentTarget.checked))}
      />
    );
  if (type === "number")
    return (
      <NumberInput
        {...common}
        min={1}
        allowDecimal={false}
        hideControls
        onChange={(number) => set(String(number))}
      />
    );
  if (type === "secret")
    return <PasswordInput {...common} autoComplete="new-password" onChange={onChange} />;
  if (type === "code" || type === "headers")
    return (
      <Textarea
        {...common}
        rows={2}
        resize="vertical"
        spellCheck={false}
        classNames={{ input: "code" }}
        onChange={onChange}
      />
    );
  return <TextInput {...common} spellCheck={false} onChange={onChange} />;
}

export interface JobDialogProps {
  form: JobForm;
  /** The job to change. Whatever its definition has besides the form's fields is kept. */
  job?: Job;
  source?: ContainerName;
}

export function JobDialog({
  form,
  job,
  close,
  ...initial
}: JobDialogProps & { close: () => void }) {
  const stored = job?.definition ?? {};
  const [name, setName] = useState(job?.name ?? "");
  const [source, setSource] = useState(
    job ? { database: String(stored.database), name: String(stored.container) } : initial.source,
  );
  const [typed, setTyped] = useSetState<Record<string, string>>({});
  const [showsAll, setShowsAll] = useState(false);

  async function apply() {
    if (form.hasSource && !source) throw new Error("Choose a source container.");
    let definition: JsonObject = {
      ...stored,
      kind: form.kind,
      name: job?.name ?? name.trim(),
      ...(form.hasSource && source && { database: source.database, container: source.name }),
    };
    for (const field of form.fields) {
      const text = typed[field.path];
      if (text !== undefined)
        definition = withValue(definition, field.path.split("/").slice(1), parse(field, text));
    }
    await saveJob(definition, job?.definition);
    await Promise.all([refreshJobs(), refreshCatalog()]);
    notify(`${job ? "Saved" : "Created"} ${definition.name}.`);
    showJobs();
  }

  const inputs = (areAdvanced: boolean) =>
    form.fields
      .filter((field) => !!field.isAdvanced === areAdvanced)
      .map((field) => (
        <Box key={field.path} style={{ gridColumn: field.isHalf ? undefined : "span 2" }}>
          <FieldInput
            field={job && field.isKept ? { ...field, isRequired: false } : field}
            value={typed[field.path] ?? String(valueAt(stored, field.path) ?? "")}
            set={(text) => setTyped({ [field.path]: text })}
            disabled={!!job && !!field.isFixed}
          />
        </Box>
      ));
  const advanced = inputs(true);
  return (
    <DialogForm action={job ? "Save" : "Create"} submit={apply} close={close}>
      <Text c="dimmed">{(job && form.caution) ?? form.summary}</Text>
      <SimpleGrid cols={2} spacing="xs" verticalSpacing="sm">
        <TextInput
          label="Name"
          required
          data-autofocus
          disabled={!!job}
          style={{ gridColumn: form.hasSource ? undefined : "span 2" }}
          value={name}
          onChange={(event) => setName(event.currentTarget.value)}
        />
        {form.hasSource && <SourceField disabled={!!job} value={source} onChange={setSource} />}
        {inputs(false)}
        {advanced.length > 0 && (
          <Box style={{ gridColumn: "span 2" }}>
            <Disclosure label="More options" isOpen={showsAll} setOpen={setShowsAll} />
          </Box>
        )}
        {showsAll && advanced}
      </SimpleGrid>
    </DialogForm>
  );
}
