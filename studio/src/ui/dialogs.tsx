import { Button, Group, Stack, Text, TextInput } from "@mantine/core";
import { modals } from "@mantine/modals";
import { notifications } from "@mantine/notifications";
import { type FormEvent, type ReactNode, useState } from "react";
import { newId } from "./ids";
import { ErrorNote, messageOf } from "./states";

/** Opens a dialog, whose content is given the function that closes it. */
export function openDialog(
  title: string,
  content: (close: () => void) => ReactNode,
  options: { size?: number; closeOnEscape?: boolean; onClose?: () => void } = {},
): void {
  const modalId = newId();
  const children = content(() => modals.close(modalId));
  modals.open({ modalId, title, children, size: 480, ...options });
}

/** A dialog's fields, with its buttons. It shows what `submit` throws, and else closes. */
export function DialogForm(props: {
  action: string;
  submit: () => unknown;
  close: () => void;
  disabled?: boolean;
  isDestructive?: boolean;
  children: ReactNode;
}) {
  const [progress, setProgress] = useState<{ isBusy?: boolean; error?: unknown }>({});
  async function onSubmit(event: FormEvent) {
    event.preventDefault();
    setProgress({ isBusy: true });
    try {
      await props.submit();
      props.close();
    } catch (error) {
      setProgress({ error });
    }
  }
  return (
    <form onSubmit={onSubmit}>
      <Stack gap="sm">
        {props.children}
        <ErrorNote error={progress.error} />
        <Group justify="flex-end" gap="xs" className="dialog-buttons">
          <Button variant="default" onClick={props.close}>
            Cancel
          </Button>
          <Button
            type="submit"
            color={props.isDestructive ? "red.8" : undefined}
            loading={progress.isBusy}
            disabled={props.disabled}
          >
            {props.action}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

interface Question {
  title: string;
  message: string;
  /** The label of the button that says yes. */
  action: string;
  /** What the user must type first, where a slip would lose data. */
  mustType?: string;
}

function Confirmation(props: Question & { agree: () => void; close: () => void }) {
  const [typed, setTyped] = useState("");
  const { action, agree, close, mustType = "" } = props;
  return (
    <DialogForm
      action={action}
      submit={agree}
      close={close}
      disabled={typed !== mustType}
      isDestructive
    >
      <Text style={{ overflowWrap: "anywhere" }}>{props.message}</Text>
      {mustType && (
        <TextInput
          label={`Type “${mustType}” to confirm`}
          data-autofocus
          value={typed}
          onChange={(event) => setTyped(event.currentTarget.value)}
        />
      )}
    </DialogForm>
  );
}

/** Asks before something that cannot be undone. */
export function confirm(question: Question): Promise<boolean> {
  return new Promise((answer) =>
    openDialog(
      question.title,
      (close) => <Confirmation {...question} agree={() => answer(true)} close={close} />,
      { size: 420, onClose: () => answer(false) },
    ),
  );
}

let lastNotice = "";

export function notify(message: string): void {
  // Good news replaces the last, so that quick edits do not pile it up.
  notifications.hide(lastNotice);
  lastNotice = notifications.show({
    message,
    color: "green",
    withBorder: true,
    role: "status",
    autoClose: 3000,
  });
}

/** Says what the user is waiting for, if that takes a while. */
export async function whileShowing<Value>(message: string, work: Promise<Value>): Promise<Value> {
  const id = newId();
  const notice = { id, message, loading: true, withBorder: true, autoClose: false };
  const timer = setTimeout(() => notifications.show(notice), 300);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    notifications.hide(id);
  }
}

export function notifyError(error: unknown): void {
  notifications.show({
    message: messageOf(error),
    color: "red",
    withBorder: true,
    autoClose: 10000,
  });
}
