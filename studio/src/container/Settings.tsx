import {
  Box,
  Button,
  Code,
  Divider,
  Fieldset,
  Flex,
  Group,
  SimpleGrid,
  Stack,
  Text,
} from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { type Container, refreshCatalog } from "../api/catalog";
import { useCanWrite } from "../api/session";
import { notify } from "../ui/dialogs";
import { formatBytes, plural } from "../ui/format";
import { Card, Facts, Page } from "../ui/layout";
import { ErrorNote, Loaded } from "../ui/states";
import { JsonEditor } from "./JsonEditor";
import { AnalyticalFields, ItemTtlField, TtlField } from "./options";
import {
  type Definition,
  type Form,
  formOf,
  type LakeStatus,
  readSettings,
  type Stored,
  saveSettings,
} from "./saveSettings";

interface SettingsProps {
  container: Container;
  setDirty: (isDirty: boolean) => void;
  isActive: boolean;
}

function FixedFacts({ container, definition }: { container: Container; definition: Definition }) {
  const view = definition.materializedViewDefinition;
  return (
    <Facts
      facts={{
        Key: container.kind === "collection" && "_id",
        "Partition key": container.kind !== "collection" && container.partitionKey.join(", "),
        "Unique keys": definition.uniqueKeyPolicy.uniqueKeys
          .map(({ paths }) => paths.join(" + "))
          .join("; "),
        "Source container": view?.sourceCollectionId,
        Query: view && (
          <Code block style={{ whiteSpace: "pre-wrap" }}>
            {view.definition}
          </Code>
        ),
      }}
    />
  );
}

function LakeFacts({ lake }: { lake: LakeStatus }) {
  const { state, percentBuilt, rows = 0, files = 0, bytes = 0, filesToRepartition } = lake;
  if (state === "off") return null;
  return (
    <>
      <Divider color="var(--line)" />
      <Facts
        facts={{
          State: state === "building" ? `Being built: ${percentBuilt}%` : "Up to date",
          Size: `${plural(rows, "row")}, ${plural(files, "file")}, ${formatBytes(bytes)}`,
          Repartitioning: filesToRepartition && `${plural(filesToRepartition, "file")} to go`,
          "Delta table": lake.location,
          "Delta version": lake.version?.toString(),
        }}
      />
    </>
  );
}

function SettingsForm({
  container,
  setDirty,
  stored,
  reload,
}: SettingsProps & { stored: Stored; reload: () => Promise<unknown> }) {
  const canWrite = useCanWrite();
  const [edits, setEdits] = useState<Partial<Form>>({});
  const saved = formOf(stored);
  const form = { ...saved, ...edits };
  const changes = Object.entries(edits).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(saved[name as keyof Form]),
  );
  const isDirty = changes.length > 0;
  useEffect(() => setDirty(isDirty), [setDirty, isDirty]);
  const save = useMutation({
    mutationFn: async () => {
      const isSaved = await saveSettings(container, Object.fromEntries(changes)).finally(() =>
        Promise.all([reload(), refreshCatalog()]),
      );
      if (!isSaved) return;
      setEdits({});
      notify("Saved the settings.");
    },
  });
  function edit(next: Partial<Form>) {
    setEdits(next);
    save.reset();
  }
  const change = (more: Partial<Form>) => edit({ ...edits, ...more });
  const isCollection = container.kind === "collection";
  return (
    <>
      <Page width={1120}>
        <Fieldset variant="unstyled" disabled={!canWrite || save.isPending}>
          <SimpleGrid
            type="container"
            cols={{ base: 1, "900px": 2 }}
            style={{ alignItems: "start" }}
          >
            <Stack>
              <Card title="Items">
                <FixedFacts container={container} definition={stored.definition} />
                {container.kind === "container" && <ItemTtlField options={form} change={change} />}
                {!isCollection && (
                  <TtlField
                    label="Change feed retention"
                    description="How long old versions and deletes can be read."
                    modes={{ off: "The server's", limited: "Its own" }}
                    value={form.feedRetention}
                    onChange={(feedRetention) => change({ feedRetention })}
                  />
                )}
              </Card>
              <Card title="Analytics">
                <AnalyticalFields options={form} change={change} />
                <LakeFacts lake={stored.lake} />
              </Card>
            </Stack>
            {!isCollection && (
              <Card title="Indexing policy">
                <Text size="sm" c="dimmed">
                  Indexes speed up NoSQL queries, and never change their results.
                </Text>
                <Flex h={380} direction="column" bd="1px solid var(--line)">
                  <JsonEditor
                    label="Indexing policy"
                    readOnly={!canWrite}
                    value={form.indexingPolicy}
                    onChange={(indexingPolicy) => change({ indexingPolicy })}
                    error={save.error}
                  />
                </Flex>
              </Card>
            )}
          </SimpleGrid>
        </Fieldset>
      </Page>
      {canWrite && (
        <Group
          gap="xs"
          px="lg"
          py="xs"
          wrap="nowrap"
          style={{ borderTop: "1px solid var(--line)" }}
        >
          <Button disabled={!isDirty} loading={save.isPending} onClick={() => save.mutate()}>
            Save
          </Button>
          <Button variant="default" disabled={!isDirty} onClick={() => edit({})}>
            Discard
          </Button>
          <Box flex={1}>
            <ErrorNote error={save.error} />
          </Box>
        </Group>
      )}
    </>
  );
}

export function Settings(props: SettingsProps) {
  const { container, isActive } = props;
  const query = useQuery({
    queryKey: ["settings", container.database, container.name],
    queryFn: () => readSettings(container),
    enabled: isActive,
    refetchInterval: 2000,
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {(stored) => <SettingsForm {...props} stored={stored} reload={query.refetch} />}
    </Loaded>
  );
}
