import { create } from "zustand";
import { useCatalog } from "../api/catalog";
import type { Subjects } from "./actions";

export const useSelectedNames = create<{ database?: string; container?: string }>(() => ({}));

/** What was last picked in the explorer, or else the first database of documents. */
export function useSelection(): Subjects["new"] {
  const names = useSelectedNames();
  const databases = useCatalog().data ?? [];
  const database =
    databases.find(({ name }) => name === names.database) ??
    databases.find(({ kind }) => kind === "documents");
  return { database, container: database?.containers.find(({ name }) => name === names.container) };
}
