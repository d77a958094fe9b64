import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import type { Container } from "../api/catalog";
import { ApiError } from "../api/client";
import { isObject, type Json, type JsonObject, writeJson } from "../api/json";
import { confirm, notify, notifyError } from "../ui/dialogs";
import {
  blankItem,
  createItem,
  deleteItem,
  type Item,
  parseItem,
  partitionOf,
  readItem,
  replaceItem,
} from "./item";
import { parseTyped } from "./JsonEditor";

export interface Draft {
  /** The version that was opened. A new item has none. */
  base?: Item;
  text: string;
  /** Set once a write has met a later version, or null if the item was deleted meanwhile. */
  theirs?: Item | null;
}

const hasStatus = (error: unknown, ...statuses: number[]) =>
  error instanceof ApiError && statuses.includes(error.status);

function orNullIfGone(error: unknown): null {
  if (hasStatus(error, 404)) return null;
  throw error;
}

/** The item in the editor, and all that can be done to it. */
export function useItemDraft(
  container: Container,
  onWrite: (before: JsonObject | undefined, after: JsonObject | undefined) => void,
) {
  const [draft, setDraft] = useState<Draft>();
  /** The `_rid` of the row that is chosen, which is ahead of the draft while that is being read. */
  const [chosen, setChosen] = useState<Json>();
  const turn = useRef(0); // A reply to an earlier choice is dropped.
  const isCollection = container.kind === "collection";
  const isDirty = draft !== undefined && draft.text !== draft.base?.text;

  function show(next: Draft | undefined) {
    turn.current += 1;
    setDraft(next);
    setChosen(next?.base?.value._rid);
    write.reset();
  }
  const showItem = (item?: Item | null) => show(item ? { base: item, text: item.text } : undefined);

  const mayLeave = () =>
    !isDirty ||
    confirm({
      title: "Discard your changes?",
      message: "This item has changes that are not saved.",
      action: "Discard",
    });

  async function open(row: JsonObject) {
    if (write.isPending || !(await mayLeave())) return;
    // A collection's documents cannot be read by id.
    if (isCollection) return showItem(parseItem(writeJson(row)));
    const mine = ++turn.current;
    setChosen(row._rid);
    try {
      const item = await readItem(container, row).catch(orNullIfGone);
      if (mine !== turn.current) return;
      if (item?.value._etag !== row._etag) onWrite(row, item?.value);
      if (!item) notifyError("That item has been deleted.");
      showItem(item);
    } catch (error) {
      if (mine === turn.current) showItem(null);
      notifyError(error);
    }
  }

  const write = useMutation({
    mutationFn: async (change: () => Promise<Item | undefined>) => {
      const base = draft?.base;
      try {
        const item = await change();
        onWrite(base?.value, item?.value);
        showItem(item);
        notify(item ? `Saved ${item.value.id}.` : `Deleted ${base?.value.id}.`);
      } catch (error) {
        if (!base || !hasStatus(error, 404, 412)) throw error;
        const theirs = await readItem(container, base.value).catch(orNullIfGone);
        setDraft((now) => now && { ...now, theirs });
      }
    },
  });

  /** Saves over the version that the user has last been shown. */
  async function saveDraft({ base, text, theirs = base }: Draft): Promise<Item> {
    const document = parseTyped(text);
    if (!isObject(document)) throw new Error("An item must be a JSON object.");
    if (!theirs) return createItem(container, text);
    if (partitionOf(container, document) !== partitionOf(container, theirs.value)) {
      throw new Error(
        "An item's partition key cannot change. Save it as a copy, and then delete this one.",
      );
    }
    return replaceItem(container, theirs, text);
  }

  async function remove() {
    const base = draft?.theirs ?? draft?.base;
    const message = `This deletes “${base?.value.id}”.`;
    if (base && (await confirm({ title: "Delete the item?", message, action: "Delete" }))) {
      write.mutate(() => deleteItem(container, base).then(() => undefined));
    }
  }

  return {
    draft,
    chosen,
    isDirty,
    isCollection,
    isWriting: write.isPending,
    /** The draft is about to be replaced, so anything typed into it would be lost. */
    isLeaving: chosen !== draft?.base?.value._rid,
    error: write.error,
    open,
    remove,
    begin: async () => (await mayLeave()) && show({ text: blankItem(container) }),
    copy: () => draft && show({ text: draft.text }),
    save: () => draft && !write.isPending && write.mutate(() => saveDraft(draft)),
    discard: () => {
      if (draft?.theirs !== undefined) onWrite(draft.base?.value, draft.theirs?.value);
      showItem(draft?.theirs === undefined ? draft?.base : draft.theirs);
    },
    edit: (text: string) => {
      setDraft((now) => now && { ...now, text });
      if (write.isError) write.reset();
    },
  };
}
