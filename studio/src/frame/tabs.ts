import type { Icon } from "@tabler/icons-react";
import { type ComponentType, lazy } from "react";
import { create } from "zustand";
import { createJSONStorage, persist, type StateStorage } from "zustand/middleware";
import { confirm } from "../ui/dialogs";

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

/** Each window gets its own tabs back after a reload, and a new one starts with the latest. */
const storage: StateStorage = {
  getItem: (name) => sessionStorage.getItem(name) ?? localStorage.getItem(name),
  setItem: (name, value) => {
    for (const place of [sessionStorage, localStorage]) place.setItem(name, value);
  },
  removeItem: (name) => {
    for (const place of [sessionStorage, localStorage]) place.removeItem(name);
  },
};

export const useTabs = create<Tabs>()(
  persist((): Tabs => ({ tabs: [], active: null }), {
    name: "parallax.tabs",
    storage: createJSONStorage(() => storage),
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
  return (title: string, state: State, key: string = crypto.randomUUID()): string => {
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
