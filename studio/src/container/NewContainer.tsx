import { Divider, SimpleGrid, TextInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { queryClient } from "../api/cache";
import { type ContainerName, catalogQuery, refreshCatalog } from "../api/catalog";
import { route, send } from "../api/client";
import { DialogForm, notifyError } from "../ui/dialogs";
import { openContainer } from "./open";
import {
  AnalyticalFields,
  ItemTtlField,
  lakePath,
  type Options,
  partitionKeyOf,
  secondsOf,
  ttlOf,
} from "./options";
import { DatabaseField } from "./pickers";

type Form = Options & ContainerName & { partitionKey: string };

async function create(form: Form) {
  const container = { database: form.database.trim(), name: form.name.trim() };
  const body = {
    id: container.name,
    partitionKey: partitionKeyOf(form.partitionKey),
    defaultTtl: secondsOf(form.itemTtl) || undefined,
    analyticalStorageTtl: secondsOf(form.analyticalTtl),
  };
  const databases = await queryClient.fetchQuery({ ...catalogQuery, staleTime: 0 });
  if (!databases.some(({ name, kind }) => name === container.database && kind === "documents")) {
    await send("/dbs", { body: { id: container.database } });
  }
  await send(route`/dbs/${container.database}/colls`, { body });
  let section: "items" | "settings" = "items";
  if (body.analyticalStorageTtl !== 0 && form.partitionBy.length > 0) {
    const call = { method: "PUT", body: { partitionBy: form.partitionBy } };
    await send(`${lakePath(container)}/partitioning`, call).catch((error) => {
      notifyError(`The container was made, but its files are not partitioned: ${error.message}`);
      section = "settings";
    });
  }
  await refreshCatalog();
  openContainer(container, section);
}

export function NewContainer({ database, close }: { database: string; close: () => void }) {
  const [form, change] = useSetState<Form>({
    database,
    name: "",
    partitionKey: "/id",
    itemTtl: ttlOf(0),
    analyticalTtl: ttlOf(-1),
    partitionBy: [],
  });
  return (
    <DialogForm action="Create" submit={() => create(form)} close={close}>
      <SimpleGrid cols={2} spacing="xs">
        <DatabaseField
          data-autofocus={!database || undefined}
          value={form.database}
          onChange={(database) => change({ database })}
        />
        <TextInput
          label="Container"
          required
          data-autofocus={!!database || undefined}
          value={form.name}
          onChange={(event) => change({ name: event.currentTarget.value })}
        />
      </SimpleGrid>
      <TextInput
        label="Partition key"
        description="A path, or up to three with commas between. It cannot be changed later."
        required
        value={form.partitionKey}
        onChange={(event) => change({ partitionKey: event.currentTarget.value })}
      />
      <ItemTtlField options={form} change={change} />
      <Divider color="var(--line)" />
      <AnalyticalFields options={form} change={change} />
    </DialogForm>
  );
}
