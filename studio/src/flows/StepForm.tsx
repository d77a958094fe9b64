import { Anchor, Group, Select, Stack, Text } from "@mantine/core";
import { IconTrash } from "@tabler/icons-react";
import { useMemo } from "react";
import { useCatalog } from "../api/catalog";
import type { JsonObject } from "../api/json";
import { IconButton } from "../ui/controls";
import { usePreview } from "./api";
import { type Item, newItem, shownFields } from "./arguments";
import { pathsOf } from "./columns";
import { Expression, type Scope } from "./editors";
import { FieldControl } from "./FieldControl";
import {
  candidateInputs,
  changeStep,
  type Flow,
  findStream,
  renameStep,
  type Step,
  spell,
} from "./flow";
import classes from "./flow.module.css";
import { NameInput } from "./NameInput";
import { operationOf } from "./operations";
import { parametersOf } from "./parameters";
import { flowName } from "./syntax";

/** Edits with the same `subject` in a row are undone together. */
export type EditFlow = (change: (flow: Flow) => Flow, subject?: string) => void;

interface StepFormProps {
  definition: JsonObject;
  flow: Flow;
  step: Step;
  edit: EditFlow;
  /** The names of the linked services that have been given. */
  services: string[];
  remove: () => void;
  autoFocus: boolean;
}

function useScope({ definition, flow, step }: StepFormProps): Scope {
  const [left, right] = [0, 1].map((i) => findStream(flow, step.inputs[i]));
  const leftColumns = usePreview(definition, flow, left).data?.columns;
  const rightColumns = usePreview(definition, flow, right).data?.columns;
  const [leftName, rightName] = [left, right].map((stream) => stream && `${spell(stream)}@`);
  return useMemo(
    () => ({
      columns: leftColumns ?? [],
      paths: pathsOf([...(leftColumns ?? []), ...(rightColumns ?? [])]),
      sides: [pathsOf(leftColumns ?? [], leftName), pathsOf(rightColumns ?? [], rightName)],
      parameters: pathsOf(parametersOf(flow.head), "$"),
    }),
    [leftColumns, rightColumns, leftName, rightName, flow.head],
  );
}

export function StepForm(props: StepFormProps) {
  const { definition, flow, step, edit } = props;
  const { label, icon: Glyph, inputs, fields } = operationOf(step.operation);
  const scope = useScope(props);
  const containers =
    useCatalog().data?.find(({ name }) => name === definition.database)?.containers ?? [];
  const own = usePreview(definition, flow, findStream(flow, step.id)).data?.columns ?? [];
  const change = (changed: Partial<Step>, subject: string) =>
    edit((now) => changeStep(now, step.id, changed), `${step.id} ${subject}`);
  function setItems(id: string, items: Item[]) {
    const values = { ...step.values, [id]: items };
    // Only a container has a key to upsert by without being told.
    if (id === "place")
      values.upsertable = items[0]?.key === "container" ? [newItem("", "true")] : [];
    change({ values }, id);
  }
  const streams = candidateInputs(flow, step).map(({ id, name }) => ({ value: id, label: name }));

  /** Fills a list with every column: those that come in, or for a source those that it gives. */
  function actionFor(id: string) {
    const isProjection = id === "output" && step.operation === "source";
    if (id !== "mapColumn" && !isProjection) return undefined;
    const items = () =>
      isProjection
        ? own
            .filter(({ type }) => !/\bany\b/.test(type))
            .map(({ name, type }) => newItem(name, type))
        : scope.columns.map(({ name }) => newItem("", flowName(name)));
    return (
      <Anchor component="button" size="sm" onClick={() => setItems(id, items())}>
        List every column
      </Anchor>
    );
  }

  return (
    <>
      <Group className={classes.bar} gap={8} wrap="nowrap">
        <Glyph size={16} />
        <Text fw={600} flex={1}>
          {label}
        </Text>
        <IconButton label="Remove the step" icon={IconTrash} onClick={props.remove} />
      </Group>
      <Stack component="section" aria-label={`Step ${step.name}`} className={classes.form} gap="sm">
        <Group grow align="flex-start" gap={8}>
          <NameInput
            label="Step name"
            autoFocus={props.autoFocus}
            name={step.name}
            taken={flow.steps.map(({ name }) => name)}
            rename={(name) => edit((now) => renameStep(now, step, name), `${step.id} name`)}
          />
          {step.inputs.map((id, i) => (
            <Select
              // biome-ignore lint/suspicious/noArrayIndexKey: an input is known by its place.
              key={i}
              label={inputs[i] ?? inputs.at(-1)}
              placeholder="Choose a step"
              nothingFoundMessage="Add another source first"
              data={streams}
              allowDeselect={false}
              value={id || null}
              onChange={(next) => change({ inputs: step.inputs.with(i, next ?? "") }, `input ${i}`)}
            />
          ))}
        </Group>
        {shownFields(fields, step.values).map((field) => (
          <FieldControl
            key={field.id}
            field={field}
            items={step.values[field.id] ?? []}
            change={(items) => setItems(field.id, items)}
            scope={scope}
            containers={containers.map(({ name }) => name)}
            services={props.services}
            action={actionFor(field.id)}
          />
        ))}
        <details open={step.rest !== "" || fields.length === 0 || undefined}>
          <summary>{fields.length > 0 ? "Other arguments" : "Arguments"}</summary>
          <Expression
            label="Other arguments"
            scope={scope}
            text={step.rest}
            change={(rest) => change({ rest }, "rest")}
          />
        </details>
      </Stack>
    </>
  );
}
