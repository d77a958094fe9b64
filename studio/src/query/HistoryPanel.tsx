import { Button, Group, Text, TextInput } from "@mantine/core";
import { IconHistory, IconSearch } from "@tabler/icons-react";
import { useState } from "react";
import { formatTime } from "../ui/format";
import { Empty } from "../ui/states";
import { type Entry, useHistory } from "./history";
import { languageNames } from "./query";
import classes from "./query.module.css";

export function HistoryPanel({ open }: { open: (entry: Entry) => void }) {
  const { entries } = useHistory();
  const [wanted, setWanted] = useState("");
  const found = entries.filter(({ text }) => text.toLowerCase().includes(wanted.toLowerCase()));
  return (
    <aside className={classes.history} aria-label="History">
      <Group gap={8} p={8} wrap="nowrap">
        <TextInput
          flex={1}
          aria-label="Search the history"
          placeholder="Search"
          autoFocus
          leftSection={<IconSearch size={14} />}
          value={wanted}
          onChange={(event) => setWanted(event.currentTarget.value)}
        />
        <Button
          variant="default"
          disabled={entries.length === 0}
          onClick={() => useHistory.setState({ entries: [] })}
        >
          Clear
        </Button>
      </Group>
      {found.length === 0 && (
        <Empty
          icon={IconHistory}
          title={wanted ? "No query holds that text" : "No history"}
          hint={!wanted && "Queries that you run are listed here, in this browser only."}
        />
      )}
      <ul>
        {found.map((entry) => (
          <li key={entry.started}>
            <button type="button" onClick={() => open(entry)}>
              <code>{entry.text.slice(0, 400)}</code>
              <Text span size="xs" c="dimmed" truncate display="block">
                {languageNames[entry.language]} · {entry.database} · {formatTime(entry.started)} ·{" "}
                <Text span inherit c={entry.hasFailed ? "var(--danger)" : undefined}>
                  {entry.summary}
                </Text>
              </Text>
            </button>
          </li>
        ))}
      </ul>
    </aside>
  );
}
