import { Button, Group, Select, Stack, Text, TextInput } from "@mantine/core";
import { IconPlus, IconX } from "@tabler/icons-react";
import { useState } from "react";
import { isObject, type Json, type JsonObject } from "../api/json";
import { IconButton } from "../ui/controls";
import { columnTypes } from "./editors";
import { freeName, renameParameter } from "./flow";
import classes from "./flow.module.css";
import { NameInput } from "./NameInput";
import {
  type Parameter,
  parametersOf,
  parameterValue,
  typedValue,
  withParameters,
} from "./parameters";
import type { FlowState } from "./tab";
import type { FlowEditor } from "./useFlowEditor";

function ValueInput(props: {
  label: string;
  parameter: Parameter;
  value: Json | undefined;
  change: (typed: string) => void;
}) {
  const { fallback } = props.parameter;
  // The value would be written back without the spaces that are being typed.
  const [typed, setTyped] = useState<string>();
  return (
    <TextInput
      className={classes.grows}
      aria-label={props.label}
      placeholder={fallback ? `${fallback} by default` : "Value"}
      value={typed ?? typedValue(props.value)}
      onChange={({ currentTarget: { value } }) => {
        setTyped(value);
        props.change(value);
      }}
      onBlur={() => setTyped(undefined)}
    />
  );
}

/** They are declared in the script, and have their values in the job. */
export function ParametersPane({ state, editor }: { state: FlowState; editor: FlowEditor }) {
  const { definition, flow } = state;
  const all = parametersOf(flow.head);
  const names = all.map(({ name }) => name);
  const values: JsonObject = isObject(definition.parameters) ? definition.parameters : {};
  const declare = (parameters: Parameter[]) =>
    editor.edit((now) => ({ ...now, head: withParameters(now.head, parameters) }));
  function give({ name, type }: Parameter, typed: string) {
    const { [name]: _, ...others } = values;
    const parameters = typed ? { ...others, [name]: parameterValue(typed, type) } : others;
    editor.change({ definition: { ...definition, parameters } });
  }

  function row(parameter: Parameter, i: number) {
    const label = `Parameter ${i + 1}`;
    const value = Object.hasOwn(values, parameter.name) ? values[parameter.name] : undefined;
    function rename(name: string) {
      editor.edit((now) => renameParameter(now, parameter.name, name), label);
      editor.resetForms();
      give({ ...parameter, name }, typedValue(value));
    }
    function retype(type: string | null) {
      const changed = { ...parameter, type: type ?? "" };
      declare(all.with(i, changed));
      give(changed, typedValue(value));
    }
    return (
      <Group key={i} gap={6} wrap="nowrap" align="flex-start">
        <NameInput
          w={150}
          aria-label={`${label}, name`}
          name={parameter.name}
          taken={names}
          rename={rename}
        />
        <Select
          w={130}
          aria-label={`${label}, type`}
          data={[...new Set([...columnTypes, parameter.type])]}
          allowDeselect={false}
          value={parameter.type}
          onChange={retype}
        />
        <ValueInput
          {...{ parameter, value }}
          label={`${label}, value`}
          change={(typed) => give(parameter, typed)}
        />
        <IconButton
          label={`Remove ${label}`}
          icon={IconX}
          onClick={() => declare(all.toSpliced(i, 1))}
        />
      </Group>
    );
  }

  return (
    <Stack className={classes.form} gap="sm">
      <Text c="dimmed">
        A step reads a parameter as $name. A run from the command line can give it another value.
      </Text>
      {all.map(row)}
      <Button
        variant="default"
        className={classes.adder}
        leftSection={<IconPlus size={14} />}
        onClick={() => declare([...all, { name: freeName("parameter", names), type: "string" }])}
      >
        Add a parameter
      </Button>
    </Stack>
  );
}
