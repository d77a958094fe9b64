import { SimpleGrid, Switch, Text, Textarea, TextInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { type Container, refreshCatalog } from "../api/catalog";
import { route, send } from "../api/client";
import { DialogForm } from "../ui/dialogs";
import { openContainer } from "./open";
import { partitionKeyOf } from "./options";
import { SourceField } from "./pickers";

export function NewView({ source, close }: { source?: Container; close: () => void }) {
  const [form, change] = useSetState({
    source,
    name: "",
    partitionKey: "/id",
    query: "",
    isAnalytical: true,
  });
  async function create() {
    if (!form.source) throw new Error("Choose a source container.");
    const view = { database: form.source.database, name: form.name.trim() };
    await send(route`/dbs/${view.database}/colls`, {
      body: {
        id: view.name,
        partitionKey: partitionKeyOf(form.partitionKey),
        analyticalStorageTtl: form.isAnalytical ? -1 : 0,
        materializedViewDefinition: {
          sourceCollectionId: form.source.name,
          definition: form.query,
        },
      },
    });
    await refreshCatalog();
    openContainer(view);
  }
  return (
    <DialogForm action="Create" submit={create} close={close}>
      <Text c="dimmed">A read-only container that is kept equal to a query over another.</Text>
      <SimpleGrid cols={2} spacing="xs">
        <TextInput
          label="Name"
          required
          data-autofocus
          value={form.name}
          onChange={(event) => change({ name: event.currentTarget.value })}
        />
        <SourceField value={form.source} onChange={(source) => change({ source })} />
      </SimpleGrid>
      <Textarea
        label="Query"
        description="NoSQL, with WHERE and GROUP BY if you like."
        placeholder="SELECT c.customerId, SUM(c.total) AS spent FROM c GROUP BY c.customerId"
        required
        rows={4}
        resize="vertical"
        classNames={{ input: "code" }}
        spellCheck={false}
        value={form.query}
        onChange={(event) => change({ query: event.currentTarget.value })}
      />
      <TextInput
        label="Partition key"
        description="A property that the query selects."
        required
        value={form.partitionKey}
        onChange={(event) => change({ partitionKey: event.currentTarget.value })}
      />
      <Switch
        label="Analytical store"
        description="So that T-SQL, KQL and Spark can read the view."
        checked={form.isAnalytical}
        onChange={(event) => change({ isAnalytical: event.currentTarget.checked })}
      />
    </DialogForm>
  );
}
