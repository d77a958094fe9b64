import {
  Autocomplete,
  Button,
  Checkbox,
  Divider,
  Fieldset,
  FileButton,
  Group,
  Paper,
  SimpleGrid,
  Stack,
  Text,
  TextInput,
} from "@mantine/core";
import { useSetState, useWindowEvent } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { queryClient } from "../api/cache";
import { type ContainerName, findContainer, refreshCatalog, useCatalog } from "../api/catalog";
import { openContainer } from "../container/open";
import { withSlash } from "../container/options";
import { DatabaseField } from "../container/pickers";
import { Disclosure } from "../ui/controls";
import { newId } from "../ui/ids";
import { ErrorNote } from "../ui/states";
import { FileStatus } from "./FileStatus";
import { type ImportOptions, importFile, type Progress } from "./importFile";
import { optionsOf, type Reading, ReadingOptions } from "./ReadingOptions";

interface Entry {
  key: string;
  file: File;
  progress?: Progress;
}

function FilePicker({ add }: { add: (files: File[]) => void }) {
  const [isOver, setOver] = useState(false);
  const reset = useRef<() => void>(null);
  // Anywhere in the window, since a near miss would make the browser leave the page.
  useWindowEvent("dragover", (event) => {
    event.preventDefault();
    setOver(true);
  });
  useWindowEvent("dragleave", () => setOver(false));
  useWindowEvent("drop", (event) => {
    event.preventDefault();
    setOver(false);
    add([...(event.dataTransfer?.files ?? [])]);
  });
  function choose(files: File[]) {
    add(files);
    reset.current?.();
  }
  return (
    <Paper
      p="md"
      bd="1px dashed var(--mantine-color-default-border)"
      bg={isOver ? "var(--surface-selected)" : "var(--surface-chrome)"}
    >
      <Group justify="center" gap="sm">
        <FileButton multiple resetRef={reset} onChange={choose}>
          {(props) => (
            <Button variant="default" data-autofocus {...props}>
              Choose files
            </Button>
          )}
        </FileButton>
        <Text c="dimmed">or drop JSON, JSON Lines, CSV or Parquet here, gzipped or not.</Text>
      </Group>
    </Paper>
  );
}

/** The files, and the import of those that are not done. A file that fails can be tried again. */
function useImports() {
  const [entries, setEntries] = useState<Entry[]>([]);
  const stop = useRef<AbortController>(null);
  useEffect(() => () => stop.current?.abort(), []);
  const waiting = entries.filter(({ progress }) => progress?.stage !== "Done");
  const run = useMutation({
    mutationFn: async (makeOptions: () => ImportOptions) => {
      const options = makeOptions();
      stop.current = new AbortController();
      for (const { key, file } of waiting) {
        if (stop.current.signal.aborted) break;
        await importFile(file, options, stop.current.signal, (progress) =>
          setEntries((all) =>
            all.map((entry) => (entry.key === key ? { ...entry, progress } : entry)),
          ),
        );
      }
      await refreshCatalog();
      queryClient.resetQueries({ queryKey: ["items", options.database, options.container] });
    },
  });
  useWindowEvent("beforeunload", (event) => run.isPending && event.preventDefault());
  return {
    entries,
    waiting,
    run,
    stop: () => stop.current?.abort(),
    add: (files: File[]) =>
      setEntries((all) => [...all, ...files.map((file) => ({ key: newId(), file }))]),
    remove: (key: string) => setEntries((all) => all.filter((entry) => entry.key !== key)),
  };
}

export function Upload({ target, close }: { target: Partial<ContainerName>; close: () => void }) {
  const { entries, waiting, run, stop, add, remove } = useImports();
  const [form, change] = useSetState({
    database: target.database ?? "",
    name: target.name ?? "",
    partitionKey: "/id",
    overwrite: false,
  });
  const [reading, changeReading] = useSetState<Reading>({});
  const [showsOptions, setShowsOptions] = useState(false);
  const databases = useCatalog().data;
  const container = { database: form.database.trim(), name: form.name.trim() };
  const existing = findContainer(databases, container);
  const writable = databases
    ?.find(({ name }) => name === container.database)
    ?.containers.filter(({ kind }) => kind === "container");
  const isFinished = entries.length > 0 && waiting.length === 0 && !run.isPending;
  useWindowEvent(
    "keydown",
    ({ key, target }) =>
      key === "Escape" &&
      !run.isPending &&
      !(target as Element).matches("[aria-expanded=true][aria-haspopup]") &&
      close(),
  );

  function addFiles(files: File[]) {
    add(files);
    if (!form.name) change({ name: files[0]?.name.replace(/(\.\w+)?(\.gz)?$/i, "") ?? "" });
  }
  function submit() {
    if (isFinished) {
      close();
      return openContainer(container);
    }
    const partitionKey = existing ? undefined : withSlash(form.partitionKey.trim());
    run.mutate(() => ({
      ...optionsOf(reading),
      database: container.database,
      container: container.name,
      partitionKey,
      overwrite: form.overwrite,
    }));
  }

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        submit();
      }}
    >
      <Stack gap="sm">
        <Fieldset variant="unstyled" disabled={run.isPending}>
          <Stack gap="sm">
            <FilePicker add={addFiles} />
            <SimpleGrid cols={3} spacing="xs">
              <DatabaseField
                placeholder="Existing or new"
                value={form.database}
                onChange={(database) => change({ database })}
              />
              <Autocomplete
                label="Container"
                placeholder="Existing or new"
                required
                openOnFocus={false}
                data={writable?.map(({ name }) => name)}
                value={form.name}
                onChange={(name) => change({ name })}
              />
              <TextInput
                label="Partition key"
                required
                disabled={!!existing}
                value={existing?.partitionKey.join(", ") ?? form.partitionKey}
                onChange={(event) => change({ partitionKey: event.currentTarget.value })}
              />
            </SimpleGrid>
            <Group justify="space-between">
              <Checkbox
                label="Replace items that have the same id"
                checked={form.overwrite}
                onChange={(event) => change({ overwrite: event.currentTarget.checked })}
              />
              <Disclosure
                label="How to read the files"
                isOpen={showsOptions}
                setOpen={setShowsOptions}
              />
            </Group>
            {showsOptions && <ReadingOptions reading={reading} change={changeReading} />}
          </Stack>
        </Fieldset>
        {entries.length > 0 && <Divider color="var(--line)" />}
        {entries.map(({ key, file, progress }) => (
          <FileStatus
            key={key}
            file={file}
            progress={progress}
            remove={run.isPending || progress?.stage === "Done" ? undefined : () => remove(key)}
          />
        ))}
        <ErrorNote error={run.error} />
        <Group justify="flex-end" gap="xs" className="dialog-buttons">
          <Button variant="default" onClick={run.isPending ? stop : close}>
            {run.isPending ? "Stop" : run.isIdle ? "Cancel" : "Close"}
          </Button>
          <Button type="submit" loading={run.isPending} disabled={entries.length === 0}>
            {isFinished ? "Show the items" : "Upload"}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}
