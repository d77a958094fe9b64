import { Alert, Button, Center, Group, Loader, Stack, Text } from "@mantine/core";
import { type Icon, IconAlertCircle, IconAlertTriangle } from "@tabler/icons-react";
import type { UseQueryResult } from "@tanstack/react-query";
import { Component, type ReactNode } from "react";

/** The server's messages are phrases. This makes a sentence of one. */
export function messageOf(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  const capitalised = text.replace(/^[a-z](?=[a-z]*\s)/, (letter) => letter.toUpperCase());
  return /[.?!]$/.test(text) ? capitalised : `${capitalised}.`;
}

/** Fills the space that has nothing to show, and says what to do about it. */
export function Empty(props: {
  icon: Icon;
  title: string;
  hint?: ReactNode;
  children?: ReactNode;
}) {
  return (
    <Center flex={1} h="100%" p="lg">
      <Stack align="center" gap={6} maw={440} ta="center">
        <props.icon size={32} color="var(--mantine-color-dimmed)" style={{ strokeWidth: 1.25 }} />
        <Text fw={600}>{props.title}</Text>
        {props.hint && (
          <Text c="dimmed" style={{ overflowWrap: "anywhere" }}>
            {props.hint}
          </Text>
        )}
        {props.children && (
          <Group gap="xs" mt={8} justify="center">
            {props.children}
          </Group>
        )}
      </Stack>
    </Center>
  );
}

export function Loading({ label = "Loading…" }: { label?: string }) {
  return (
    <Center flex={1} h="100%" p="lg" role="status">
      <Loader size={16} mr="xs" />
      <Text c="dimmed">{label}</Text>
    </Center>
  );
}

/** Fills the space of something that could not be shown. */
export function Failure(props: { title?: string; error: unknown; retry?: () => void }) {
  const { title = "This could not be loaded", error, retry } = props;
  return (
    <Center flex={1} h="100%" role="alert">
      <Empty icon={IconAlertTriangle} title={title} hint={messageOf(error)}>
        {retry && (
          <Button variant="default" onClick={() => retry()}>
            Try again
          </Button>
        )}
      </Empty>
    </Center>
  );
}

/** A long dialog scrolls, and has its errors at the end. */
function revealInDialog(note: HTMLElement | null) {
  if (note?.closest("[role=dialog]")) note.scrollIntoView({ block: "center" });
}

/** An error beside the form or the control that caused it. Nothing, if there is no error. */
export function ErrorNote({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <Alert ref={revealInDialog} color="red" p="xs" icon={<IconAlertCircle size={16} />} flex="none">
      <Text style={{ overflowWrap: "anywhere", whiteSpace: "pre-wrap" }}>{messageOf(error)}</Text>
    </Alert>
  );
}

/** Shows a query's data once there is some, and until then its progress or failure. */
export function Loaded<Data>(props: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  const { data, error, refetch } = props.query;
  if (data !== undefined) return props.children(data);
  return error ? <Failure error={error} retry={refetch} /> : <Loading />;
}

/** Keeps a fault in one tab from blanking the others. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error };
  }

  override render() {
    const { error } = this.state;
    if (error === undefined) return this.props.children;
    return <Failure title="This tab has failed" error={error} retry={() => location.reload()} />;
  }
}
