import { Autocomplete, TextInput } from "@mantine/core";
import { useState } from "react";
import { hideSecrets } from "../query/query";
import type { QueryState } from "../query/tab";
import { DialogForm, notifyError, openDialog } from "../ui/dialogs";
import { newId } from "../ui/ids";
import { type Content, changeTile, changeTiles, createDashboard, useDashboards } from "./store";
import { openDashboard } from "./tab";

interface NameQuestion {
  label: string;
  action: string;
  initial?: string;
  submit: (name: string) => unknown;
}

function NameForm({
  label,
  action,
  initial = "",
  submit,
  close,
}: NameQuestion & { close: () => void }) {
  const [name, setName] = useState(initial);
  return (
    <DialogForm
      action={action}
      close={close}
      disabled={!name.trim()}
      submit={() => submit(name.trim())}
    >
      <TextInput
        label={label}
        data-autofocus
        value={name}
        onChange={(event) => setName(event.currentTarget.value)}
      />
    </DialogForm>
  );
}

export function askForName(title: string, question: NameQuestion): void {
  openDialog(title, (close) => <NameForm {...question} close={close} />, { size: 420 });
}

export function newDashboard(): void {
  askForName("New dashboard", {
    label: "Name",
    action: "Create",
    submit: async (name) => {
      await createDashboard(name);
      openDashboard(name);
    },
  });
}

// The dashboard that was last pinned to, or had a tile started from it.
let lastUsed = "";

export function preferDashboard(name: string): void {
  lastUsed = name;
}

function PinForm({ content, close }: { content: Content; close: () => void }) {
  const names = useDashboards(false).data?.map(({ name }) => name) ?? [];
  const [title, setTitle] = useState(content.chart?.title ?? "");
  const [typed, setTyped] = useState<string>();
  const shown = typed ?? (names.includes(lastUsed) ? lastUsed : (names[0] ?? ""));
  const name = shown.trim();
  async function submit() {
    const size = content.chart?.kind === "card" ? { width: 3, height: 1 } : { width: 6, height: 2 };
    const tile = { id: newId(), title: title.trim(), ...size, ...content };
    if (names.includes(name)) await changeTiles(name, (tiles) => [...tiles, tile]);
    else await createDashboard(name, [tile]);
    preferDashboard(name);
    openDashboard(name);
  }
  return (
    <DialogForm action="Pin" close={close} disabled={!name || !title.trim()} submit={submit}>
      <TextInput
        label="Title"
        data-autofocus
        value={title}
        onChange={(event) => setTitle(event.currentTarget.value)}
      />
      <Autocomplete
        label="Dashboard"
        description="Choose one, or type the name of a new one."
        data={names}
        filter={({ options }) => options}
        value={shown}
        onChange={setTyped}
      />
    </DialogForm>
  );
}

/** Adds a tile, or replaces what the given one shows. */
export function pinToDashboard(content: Content, tile: QueryState["tile"]): void {
  if (hideSecrets(content.query.text) !== content.query.text) {
    notifyError(
      "This query holds a key or a secret, which every viewer of a dashboard could read.",
    );
  } else if (tile) {
    changeTile(tile.dashboard, tile.id, content).then(
      () => openDashboard(tile.dashboard),
      notifyError,
    );
  } else {
    openDialog("Pin to a dashboard", (close) => <PinForm content={content} close={close} />, {
      size: 420,
    });
  }
}
