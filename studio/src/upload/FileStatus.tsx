import { Progress as Bar, Code, Group, Stack, Text } from "@mantine/core";
import {
  IconAlertTriangle,
  IconCircleCheck,
  IconCircleX,
  IconFile,
  IconX,
} from "@tabler/icons-react";
import { IconButton } from "../ui/controls";
import { formatBytes, formatCount, plural } from "../ui/format";
import { ErrorNote } from "../ui/states";
import type { Progress, Totals } from "./importFile";

function summaryOf(totals: Totals): string {
  const details: [number, string][] = [
    [totals.replaced, "replaced"],
    [totals.rejected - totals.conflicts, "rejected"],
    [totals.conflicts, "left out because the id exists"],
    [totals.generatedIds, "given a new id"],
    [totals.convertedIds, "with a numeric id made text"],
    [totals.missingPartitionKeys, "with no partition key"],
  ];
  const mentions = details
    .filter(([count]) => count > 0)
    .map(([count, what]) => `${formatCount(count)} ${what}`);
  return [`${plural(totals.written, "item")} imported`, ...mentions].join(" · ");
}

function StatusIcon({ progress }: { progress?: Progress }) {
  if (progress?.stage === "Failed") return <IconCircleX size={16} color="var(--danger)" />;
  if (progress?.stage !== "Done") return <IconFile size={16} color="var(--mantine-color-dimmed)" />;
  if (progress.totals?.rejected) return <IconAlertTriangle size={16} color="var(--warning)" />;
  return <IconCircleCheck size={16} color="var(--success)" />;
}

export function FileStatus({
  file,
  progress,
  remove,
}: {
  file: File;
  progress?: Progress;
  remove?: () => void;
}) {
  const isUnderWay = progress && progress.stage !== "Done" && progress.stage !== "Failed";
  return (
    <Stack gap={6} role="group" aria-label={file.name}>
      <Group gap={8} wrap="nowrap" h={24}>
        <StatusIcon progress={progress} />
        <Text fw={500} truncate flex={1}>
          {file.name}
        </Text>
        <Text size="sm" c="dimmed" flex="none">
          {isUnderWay && `${progress.stage}… ${Math.floor(progress.fraction * 100)}% of `}
          {formatBytes(file.size)}
        </Text>
        {remove && (
          <IconButton size="sm" label={`Remove ${file.name}`} icon={IconX} onClick={remove} />
        )}
      </Group>
      {isUnderWay && <Bar size="sm" aria-label={progress.stage} value={progress.fraction * 100} />}
      {progress?.totals && progress.stage !== "Checking" && (
        <Text size="sm" c="dimmed">
          {summaryOf(progress.totals)}
        </Text>
      )}
      <ErrorNote error={progress?.error} />
      {progress && progress.remarks.length > 0 && (
        <Code block mah={120} tabIndex={0} aria-label="Remarks" style={{ whiteSpace: "pre-wrap" }}>
          {progress.remarks.join("\n")}
          {(progress.totals?.rejected ?? 0) > progress.remarks.length && "\n…"}
        </Code>
      )}
    </Stack>
  );
}
