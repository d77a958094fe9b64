import {
  Anchor,
  Box,
  Button,
  Group,
  Kbd,
  Paper,
  SimpleGrid,
  Switch,
  Text,
  Title,
  UnstyledButton,
} from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { type Container, type Database, findContainer, useCatalog } from "../api/catalog";
import { useCanWrite } from "../api/session";
import { openContainer } from "../container/open";
import { KINDS } from "../explorer/rows";
import { runAction } from "../frame/ActionItems";
import { actionsFor } from "../frame/actions";
import { useSelection } from "../frame/selection";
import { formatBytes, formatCount } from "../ui/format";
import { Card, type Column, DataTable, Facts, Page } from "../ui/layout";
import { ErrorNote, Loaded } from "../ui/states";
import classes from "./home.module.css";
import { loadSample, SAMPLE, setStreaming, useStream } from "./sample";

const SHOWN_CONTAINERS = 8;

function Sample({ databases }: { databases: Database[] }) {
  const isStreaming = useStream(({ timer }) => timer !== undefined);
  const load = useMutation({
    mutationFn: loadSample,
    onSuccess: () => openContainer({ database: SAMPLE, name: "orders" }),
  });
  const isLoaded =
    findContainer(databases, { database: SAMPLE, name: "telemetry" })?.partitionKey[0] ===
    "/deviceId";
  const isNameTaken = databases.some(({ name }) => name === SAMPLE);
  const isEmpty = databases.every(({ containers }) => containers.length === 0);
  if (isLoaded && !load.isPending) {
    return (
      <Switch
        w="fit-content"
        label="Stream readings into sample/telemetry"
        description="For as long as this page is open, so that dashboards and the change feed have something to follow."
        checked={isStreaming}
        onChange={(event) => setStreaming(event.currentTarget.checked)}
      />
    );
  }
  if (isNameTaken && load.isIdle) return null;
  return (
    <Paper withBorder p="md" bg={isEmpty ? "var(--surface-selected)" : undefined}>
      <Group wrap="nowrap" mb={load.error ? "xs" : 0}>
        <Box flex={1}>
          <Text fw={600}>
            {isEmpty ? "This server is empty. Start with sample data?" : "Sample data"}
          </Text>
          <Text c="dimmed">
            An invented shop's orders and customers, and two days of sensor readings, in a database
            named {SAMPLE}.
          </Text>
        </Box>
        <Button
          variant={isEmpty ? "filled" : "default"}
          loading={load.isPending}
          onClick={() => load.mutate()}
        >
          Load sample data
        </Button>
      </Group>
      <ErrorNote error={load.error} />
    </Paper>
  );
}

function Starters() {
  const selection = useSelection();
  return (
    <SimpleGrid type="container" cols={{ base: 2, "800px": 4 }} spacing="sm">
      {actionsFor("new", selection)
        .filter(({ description }) => description)
        .map((action) => (
          <UnstyledButton
            key={action.label}
            className={classes.starter}
            onClick={() => runAction(action, selection)}
          >
            <action.icon size={20} color="var(--accent)" />
            <Text span fw={600}>
              {action.label}
            </Text>
            <Text span size="sm" c="dimmed">
              {action.description}
            </Text>
          </UnstyledButton>
        ))}
    </SimpleGrid>
  );
}

const COLUMNS: Column<Container>[] = [
  {
    title: "Name",
    cell: (container) => (
      <Anchor component="button" size="sm" ta="left" onClick={() => openContainer(container)}>
        {container.database}/{container.name}
      </Anchor>
    ),
  },
  { title: "Kind", width: 150, cell: ({ kind }) => KINDS[kind].name },
  {
    title: "Analytical store",
    width: 120,
    cell: ({ analyticalStore }) => (analyticalStore ? "On" : "Off"),
  },
  { title: "Items", width: 90, isNumber: true, cell: ({ documents }) => formatCount(documents) },
  { title: "Size", width: 80, isNumber: true, cell: ({ bytes }) => formatBytes(bytes) },
];

const SHORTCUTS = {
  "Go to the explorer": <Kbd>Alt+Shift+E</Kbd>,
  "Go to the tabs": <Kbd>Alt+Shift+T</Kbd>,
  "Next tab": <Kbd>Alt+Page Down</Kbd>,
  "Close the tab": <Kbd>Alt+Shift+W</Kbd>,
  "A row's menu": <Kbd>Shift+F10</Kbd>,
  "Run a query": <Kbd>Ctrl+Enter</Kbd>,
  "Save an item": <Kbd>Ctrl+S</Kbd>,
};

export function Home() {
  const canWrite = useCanWrite();
  return (
    <Loaded query={useCatalog()}>
      {(databases) => {
        const containers = databases.flatMap((database) => database.containers);
        const largest = containers.toSorted((a, b) => b.bytes - a.bytes).slice(0, SHOWN_CONTAINERS);
        return (
          <Page width={1120}>
            <Box mt={4}>
              <Title order={1}>Parallax Studio</Title>
              <Text c="dimmed">
                Explore your documents, query them as they change, and look after the server.
              </Text>
            </Box>
            {canWrite && <Sample databases={databases} />}
            <Starters />
            <div className={classes.lower}>
              <Card
                title={containers.length > SHOWN_CONTAINERS ? "Largest containers" : "Containers"}
              >
                {largest.length === 0 ? (
                  <Text c="dimmed">There are none yet.</Text>
                ) : (
                  <DataTable
                    columns={COLUMNS}
                    rows={largest}
                    keyOf={({ database, name }) => `${database}/${name}`}
                  />
                )}
              </Card>
              <Card title="Keyboard">
                <Facts facts={SHORTCUTS} />
              </Card>
            </div>
          </Page>
        );
      }}
    </Loaded>
  );
}
