import { NumberInput, Select, TextInput } from "@mantine/core";
import { IconClock, IconDatabase } from "@tabler/icons-react";
import { useCatalog } from "../api/catalog";
import { isObject, type JsonObject } from "../api/json";
import { choicesOf } from "./editors";

const modes = choicesOf({
  manual: "When asked",
  once: "At each save",
  schedule: "On a schedule",
  continuous: "Continuously",
});

export function FlowSettings(props: {
  definition: JsonObject;
  isSaved: boolean;
  change: (change: JsonObject) => void;
}) {
  const { definition, change } = props;
  const { name, database, run = "once" } = definition;
  const databases = useCatalog().data?.filter(({ kind }) => kind === "documents") ?? [];
  return (
    <>
      <TextInput
        w={160}
        aria-label="Flow name"
        placeholder="Name of the flow"
        disabled={props.isSaved}
        value={String(name)}
        onChange={(event) => change({ name: event.currentTarget.value })}
      />
      <Select
        w={150}
        aria-label="Database"
        placeholder="Database"
        leftSection={<IconDatabase size={14} />}
        data={databases.map((each) => each.name)}
        allowDeselect={false}
        value={typeof database === "string" ? database : null}
        onChange={(next) => change({ database: next })}
      />
      <Select
        w={156}
        aria-label="When it runs"
        leftSection={<IconClock size={14} />}
        data={modes}
        allowDeselect={false}
        value={isObject(run) ? "schedule" : String(run)}
        onChange={(mode) => change({ run: mode === "schedule" ? { everySeconds: 3600 } : mode })}
      />
      {isObject(run) && (
        <NumberInput
          w={130}
          aria-label="Seconds between runs"
          prefix="Every "
          suffix=" s"
          min={1}
          allowDecimal={false}
          value={Number(run.everySeconds)}
          onChange={(seconds) => change({ run: { ...run, everySeconds: Number(seconds) } })}
        />
      )}
    </>
  );
}
