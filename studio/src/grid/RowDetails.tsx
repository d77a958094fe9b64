import { Group, Text } from "@mantine/core";
import { IconCheck, IconCopy, IconX } from "@tabler/icons-react";
import { useMemo } from "react";
import { writeJson } from "../api/json";
import { useClipboard } from "../ui/clipboard";
import { IconButton } from "../ui/controls";
import classes from "./grid.module.css";
import { JsonTree } from "./JsonTree";
import { documentOf, type Row, type Table, unfold } from "./table";

export function RowDetails(props: { title: string; table: Table; row: Row; close: () => void }) {
  const { table, row } = props;
  const clipboard = useClipboard();
  // A document's own strings are strings, whatever they look like.
  const value = useMemo(
    () => documentOf(table, table.documents ? row : row.map(unfold)),
    [table, row],
  );
  return (
    <aside className={classes.details} aria-label="Row details">
      <Group className={classes.detailsTitle} gap={0}>
        <Text fw={600} size="sm" flex={1}>
          {props.title}
        </Text>
        <IconButton
          label="Copy as JSON"
          size="sm"
          icon={clipboard.copied ? IconCheck : IconCopy}
          onClick={() => clipboard.copy(writeJson(value, 2))}
        />
        <IconButton label="Close the details" size="sm" icon={IconX} onClick={props.close} />
      </Group>
      <div className={classes.detailsBody}>
        <JsonTree value={value} depth={3} />
      </div>
    </aside>
  );
}
