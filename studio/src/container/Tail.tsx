import { Badge, Button, Text } from "@mantine/core";
import { IconActivity, IconPlayerPause, IconPlayerPlay, IconPointer } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { queryClient } from "../api/cache";
import type { Container } from "../api/catalog";
import { useLatestChange } from "../api/changes";
import { request } from "../api/client";
import { SearchBox, Toolbar } from "../ui/controls";
import { formatTime, plural } from "../ui/format";
import { List } from "../ui/List";
import { Split } from "../ui/Split";
import { Empty, Loaded } from "../ui/states";
import classes from "./container.module.css";
import { type Item, idOf, parseItem } from "./item";
import { JsonEditor } from "./JsonEditor";
import { Versions } from "./Versions";

const COLOURS = { create: "green", replace: "blue", delete: "red", expire: "gray" };
const MOST_CHANGES = 1000;
const MOST_CHARACTERS = 20e6;

interface Change<Version = Item> {
  sequence: number;
  time: number;
  operation: keyof typeof COLOURS;
  current?: Version;
  previous?: Version;
}

interface Feed<Version = Item> {
  sequence: number;
  skipped: boolean;
  changes: Change<Version>[];
}

/** Adds what has happened since to the front. */
async function extend({ database, name }: Container, feed?: Feed): Promise<Feed> {
  const body = { database, container: name, after: feed?.sequence };
  const reply = await request<Feed<string>>("/api/studio/tail", { body });
  const parse = (json?: string) => (json === undefined ? undefined : parseItem(json));
  const news = reply.changes.toReversed().map((change) => ({
    ...change,
    current: parse(change.current),
    previous: parse(change.previous),
  }));
  let characters = 0;
  const changes = [...news, ...(feed?.changes ?? [])].slice(0, MOST_CHANGES).filter((change) => {
    characters += (change.current?.text.length ?? 0) + (change.previous?.text.length ?? 0);
    return characters < MOST_CHARACTERS;
  });
  return {
    sequence: reply.sequence,
    skipped: feed ? feed.skipped || reply.skipped : false,
    changes,
  };
}

function useFeed(container: Container, isLive: boolean) {
  const queryKey = ["tail", container.database, container.name];
  const query = useQuery({
    queryKey,
    queryFn: () => extend(container, queryClient.getQueryData(queryKey)),
    enabled: isLive,
    refetchInterval: ({ state }) => state.error !== null && 2000,
    structuralSharing: false,
    gcTime: 0,
  });
  const latest = useLatestChange(container.database, isLive);
  const [asked, setAsked] = useState(latest);
  const { refetch, isFetching } = query;
  useEffect(() => {
    if (!isLive || isFetching || latest === asked) return;
    setAsked(latest);
    refetch();
  }, [isLive, isFetching, latest, asked, refetch]);
  const clear = () =>
    queryClient.setQueryData<Feed>(
      queryKey,
      (feed) => feed && { ...feed, skipped: false, changes: [] },
    );
  return { query, clear };
}

function cellsOf({ time, operation, current, previous }: Change, isCollection: boolean) {
  return (
    <>
      <Text span c="dimmed">
        {formatTime(time)}
      </Text>
      <Badge color={COLOURS[operation]}>{operation}</Badge>
      <span>{idOf((current ?? previous)?.value ?? {}, isCollection)}</span>
    </>
  );
}

const COLUMNS = [
  { title: "Time", width: "136px" },
  { title: "Change", width: "70px" },
  { title: "Item", width: "1fr" },
];

export function Tail({ container, isActive }: { container: Container; isActive: boolean }) {
  const [isPaused, setPaused] = useState(false);
  const [search, setSearch] = useState("");
  const [chosen, setChosen] = useState<Change>();
  const { query, clear } = useFeed(container, isActive && !isPaused);
  const has = (item?: Item) => item?.text.toLowerCase().includes(search.toLowerCase());
  const view = (label: string, item?: Item) =>
    item && <JsonEditor label={label} value={item.text} readOnly />;

  function listing(feed: Feed) {
    const changes = feed.changes.filter(
      (change) => !search || has(change.current) || has(change.previous),
    );
    if (changes.length === 0) {
      const title = search ? "No change has that text" : "Waiting for changes";
      return (
        <Empty
          icon={IconActivity}
          title={title}
          hint="Each write, delete and expiry appears here as it commits."
        />
      );
    }
    return (
      <Split name="tail" label="Width of the list" initial={400} least={280}>
        <div className={classes.column}>
          <List
            label="Changes"
            columns={COLUMNS}
            items={changes}
            cells={(change) => cellsOf(change, container.kind === "collection")}
            selected={chosen ? changes.indexOf(chosen) : -1}
            select={setChosen}
          />
          <div className={classes.footer}>
            {plural(changes.length, "change")}, newest first
            {feed.skipped && " · too many came to show each one"}
          </div>
        </div>
        {chosen ? (
          <Versions
            versions={{
              Before: view("Before", chosen.previous),
              After: view("After", chosen.current),
            }}
          />
        ) : (
          <Empty
            icon={IconPointer}
            title="Choose a change"
            hint="The item appears here, as it was before and after."
          />
        )}
      </Split>
    );
  }

  const state = isPaused ? "Paused" : query.isError ? "Reconnecting" : "Live";
  return (
    <>
      <Toolbar>
        <Button
          variant="default"
          w={100}
          leftSection={isPaused ? <IconPlayerPlay size={15} /> : <IconPlayerPause size={15} />}
          onClick={() => setPaused(!isPaused)}
        >
          {isPaused ? "Resume" : "Pause"}
        </Button>
        <Button variant="default" onClick={clear}>
          Clear
        </Button>
        <SearchBox label="Find text" value={search} onChange={setSearch} />
        <Badge variant="dot" ml="auto" color={state === "Live" ? "green" : "gray"}>
          {state}
        </Badge>
      </Toolbar>
      <Loaded query={query}>{listing}</Loaded>
    </>
  );
}
