import type { Icon } from "@tabler/icons-react";
import { type ComponentType, lazy } from "react";
import { create } from "zustand";
import { type PersistStorage, persist, type StorageValue } from "zustand/middleware";
import { parseJson, writeJson } from "../api/json";
import { confirm, notifyError } from "../ui/dialogs";
import { newId } from "../ui/ids";

export interface Tab<State = object> {
  id: string;
  kind: string;
  title: string;
  /** Plain JSON, which survives a reload. Keep results out of it. */
  state: State;
  /** Closing the tab, or the page, asks first. */
  isDirty?: boolean;
}

export interface TabProps<State> {
  state: State;
  /** Merges into the state. It and `describe` never change identity. */
  setState: (change: Partial<State>) => void;
  describe: (change: Partial<Pick<Tab, "title" | "isDirty">>) => void;
  /** A tab stays mounted behind others. It should not poll or take keys there. */
  isActive: boolean;
  id: string;
}

interface TabKind {
  icon: Icon;
  View: ComponentType<TabProps<object>>;
}

export const tabKinds = new Map<string, TabKind>();

interface Tabs {
  tabs: Tab[];
  active: string | null;
}

let isStoreFull = false;

/** Each window gets its own tabs back after a reload, and a new one starts with the latest. */
const storage: PersistStorage<Tabs> = {
  getItem: (name) => {
    const text = sessionStorage.getItem(name) ?? localStorage.getItem(name) ?? "null";
    return parseJson(text) as StorageValue<Tabs> | null;
  },
  setItem: (name, value) => {
    try {
      const text = writeJson(value);
      for (const place of [sessionStorage, localStorage]) place.setItem(name, text);
      isStoreFull = false;
    } catch {
      if (!isStoreFull) notifyError("The open tabs are too large to be kept through a reload.");
      isStoreFull = true;
    }
  },
  removeItem: (name) => {
    for (const place of [sessionStorage, localStorage]) place.removeItem(name);
  },
};

export const useTabs = create<Tabs>()(
  persist((): Tabs => ({ tabs: [], active: null }), {
    name: "parallax.tabs",
    storage,
  }),
);

/**
 * Adds a kind of tab, whose code is loaded when one is first shown. Returns the function that opens
 * one. If a tab of that kind with the same `key` is open, it is shown instead.
 */
export function registerTab<State extends object>(
  kind: string,
  icon: Icon,
  load: () => Promise<{ default: ComponentType<TabProps<State>> }>,
) {
  tabKinds.set(kind, { icon, View: lazy(load) as unknown as TabKind["View"] });
  return (title: string, state: State, key: string = newId()): string => {
    const id = `${kind}:${key}`;
    useTabs.setState(({ tabs }) => ({
      tabs: tabs.some((tab) => tab.id === id) ? tabs : [...tabs, { id, kind, title, state }],
      active: id,
    }));
    return id;
  };
}

export function changeTab(id: string, change: (tab: Tab) => Partial<Tab>): void {
  useTabs.setState(({ tabs }) => ({
    tabs: tabs.map((tab) => (tab.id === id ? { ...tab, ...change(tab) } : tab)),
  }));
}

/** Closes it without asking. */
export function removeTab(id: string): void {
  useTabs.setState(({ tabs, active }) => {
    const index = tabs.findIndex((tab) => tab.id === id);
    const neighbour = tabs[index + 1] ?? tabs[index - 1];
    return {
      tabs: tabs.filter((tab) => tab.id !== id),
      active: active === id ? (neighbour?.id ?? null) : active,
    };
  });
}

export async function closeTab(tab: Tab): Promise<void> {
  const message = `“${tab.title}” has changes that are not saved.`;
  if (!tab.isDirty || (await confirm({ title: "Close the tab?", message, action: "Discard" }))) {
    removeTab(tab.id);
  }
}
