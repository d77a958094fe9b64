import { IconStack2 } from "@tabler/icons-react";
import type { ContainerName } from "../api/catalog";
import { changeTab, registerTab, removeTab, useTabs } from "../frame/tabs";

export type Section = "items" | "schema" | "feed" | "settings";

export interface ContainerState extends ContainerName {
  section: Section;
  /** What follows `SELECT * FROM c`, among the items. */
  filter?: string;
}

const KIND = "container";
const open = registerTab<ContainerState>(KIND, IconStack2, () => import("./ContainerTab"));

export function openContainer({ database, name }: ContainerName, section: Section = "items"): void {
  const path = `${database}/${name}`;
  const id = open(path, { database, name, section }, path);
  changeTab(id, ({ state }) => ({ state: { ...state, section } }));
}

/** With no name, it closes the tabs of all the database's containers. */
export function closeContainers(database: string, name?: string): void {
  for (const tab of useTabs.getState().tabs) {
    const shown = tab.state as ContainerState;
    if (tab.kind === KIND && shown.database === database && shown.name === (name ?? shown.name))
      removeTab(tab.id);
  }
}
