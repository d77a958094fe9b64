import { Button, Flex, Group, Loader, Select, Tabs, Text } from "@mantine/core";
import { IconAlertTriangle, IconRefresh, IconTable } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { ResultGrid } from "../grid/ResultGrid";
import shared from "../query/query.module.css";
import { IconButton } from "../ui/controls";
import { plural } from "../ui/format";
import { Empty, Loading, messageOf } from "../ui/states";
import type { usePreview } from "./api";
import type { Step, Stream } from "./flow";

const PANES = {
  preview: "Preview",
  runs: "Runs",
  parameters: "Parameters",
  services: "Linked services",
};

export type Pane = keyof typeof PANES;

interface PreviewPaneProps {
  pane: Pane;
  setPane: (pane: Pane) => void;
  preview: ReturnType<typeof usePreview>;
  /** What the selected step gives, and which of them is shown. */
  streams: Stream[];
  stream: Stream | undefined;
  pick: (id: string) => void;
  selected: Step | undefined;
  select: (step: Step) => void;
  others: Record<Exclude<Pane, "preview">, ReactNode>;
}

function Rows({ preview, stream, selected, select }: PreviewPaneProps) {
  const { data, gap, fault } = preview;
  const culprit = (gap ?? fault)?.step;
  const jump = culprit && culprit.id !== selected?.id && (
    <Button variant="default" onClick={() => select(culprit)}>
      Go to {culprit.name}
    </Button>
  );
  if (!stream || gap) {
    return (
      <Empty icon={IconTable} title="Nothing to preview yet" hint={gap?.message}>
        {jump}
      </Empty>
    );
  }
  if (fault) {
    return (
      <Group flex={1} role="alert">
        <Empty
          icon={IconAlertTriangle}
          title={`${culprit?.name ?? "The preview"} has an error`}
          hint={messageOf(fault.message)}
        >
          {jump}
        </Empty>
      </Group>
    );
  }
  if (!data) return <Loading />;
  // Until new rows come, those of the last step or edit are faded.
  return (
    <Flex flex={1} mih={0} opacity={preview.isBusy ? 0.45 : 1} aria-busy={preview.isBusy}>
      <ResultGrid key={JSON.stringify(data.columns)} table={data.table} label="Preview" />
    </Flex>
  );
}

export function PreviewPane(props: PreviewPaneProps) {
  const { pane, preview, streams, stream } = props;
  const { data, isBusy, fault } = preview;
  return (
    <>
      <Group className={shared.bar} gap={8} wrap="nowrap">
        <Tabs
          value={pane}
          onChange={(next) => props.setPane(next as Pane)}
          className={shared.views}
          mr="auto"
        >
          <Tabs.List style={{ flexWrap: "nowrap" }}>
            {Object.entries(PANES).map(([value, title]) => (
              <Tabs.Tab key={value} value={value}>
                {title}
              </Tabs.Tab>
            ))}
          </Tabs.List>
        </Tabs>
        {pane === "preview" && (
          <>
            {isBusy && <Loader size={14} aria-label="Reading" />}
            {data && !fault && (
              <Text c="dimmed" size="sm" role="status" truncate>
                {data.isTruncated && "The first "}
                {plural(data.table.rows.length, "row")}
              </Text>
            )}
            {streams.length > 1 && (
              <Select
                w={120}
                aria-label="Branch"
                data={streams.map(({ id, branch = "" }) => ({ value: id, label: branch }))}
                allowDeselect={false}
                value={stream?.id}
                onChange={(id) => props.pick(id ?? "")}
              />
            )}
            <IconButton
              label="Refresh the preview"
              icon={IconRefresh}
              disabled={!data && !fault}
              onClick={preview.refresh}
            />
          </>
        )}
      </Group>
      {pane === "preview" ? <Rows {...props} /> : props.others[pane]}
    </>
  );
}
