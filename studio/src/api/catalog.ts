import { useQuery } from "@tanstack/react-query";
import { queryClient } from "./cache";
import { request } from "./client";

export interface ContainerName {
  database: string;
  name: string;
}

export interface Container extends ContainerName {
  /** A view is materialized, and a collection is MongoDB's. */
  kind: "container" | "view" | "collection";
  /** The link that fills it, and keeps it read-only. */
  link?: string;
  partitionKey: string[];
  analyticalStore: boolean;
  documents: number;
  bytes: number;
}

export interface Table {
  database: string;
  name: string;
  kind: "kqlTable" | "kqlView" | "sqlView" | "externalTable";
  /** Empty for a table of KQL's. */
  schema: string;
}

export interface Database {
  name: string;
  /** One made by CREATE DATABASE, or master, has no containers. */
  kind: "documents" | "sql";
  containers: Container[];
  tables: Table[];
}

export const catalogQuery = {
  queryKey: ["catalog"],
  queryFn: async () => (await request<{ databases: Database[] }>("/api/studio/catalog")).databases,
  staleTime: 2000,
};

export function useCatalog() {
  return useQuery(catalogQuery);
}

/** Call it after anything that may have made or removed an object. */
export function refreshCatalog(): Promise<void> {
  return queryClient.invalidateQueries({ queryKey: catalogQuery.queryKey });
}

export function findContainer(databases: Database[] | undefined, wanted: ContainerName) {
  const database = databases?.find(({ name }) => name === wanted.database);
  return database?.containers.find(({ name }) => name === wanted.name);
}
