import { useQuery } from "@tanstack/react-query";
import { queryClient } from "../api/cache";
import { ApiError, request, route, send } from "../api/client";
import type { ChartSpec } from "../charts/spec";
import type { Query } from "../query/query";

/** What a tile shows. With no chart, it is a table. */
export interface Content {
  query: Query;
  /** Which of the query's results, from 0. */
  result?: number;
  chart?: ChartSpec;
}

export interface Tile extends Content {
  id: string;
  title: string;
  /** In twelfths of the dashboard. */
  width: number;
  height: number;
}

export interface Dashboard {
  name: string;
  etag: string;
  definition: { tiles?: Tile[] };
}

const MOST_ATTEMPTS = 5;
const queryKey = ["dashboards"];
const pathOf = (name: string) => route`/api/studio/dashboards/${name}`;
const refresh = () => queryClient.invalidateQueries({ queryKey });

async function list(): Promise<Dashboard[]> {
  return (await request<{ dashboards: Dashboard[] }>("/api/studio/dashboards")).dashboards;
}

/** While `isLive`, it picks up other people's changes. */
export function useDashboards(isLive: boolean) {
  return useQuery({ queryKey, queryFn: list, refetchInterval: isLive && 5000 });
}

export async function createDashboard(name: string, tiles: Tile[] = []): Promise<void> {
  await send(pathOf(name), { method: "PUT", body: { definition: { tiles } } });
  await refresh();
}

/** Makes the change to the tiles as they now are, so that it undoes nobody else's. */
export async function changeTiles(name: string, change: (tiles: Tile[]) => Tile[]): Promise<void> {
  for (let attempt = 1; ; attempt += 1) {
    const found = (await list()).find((each) => each.name === name);
    if (!found) throw new Error(`The dashboard “${name}” has been deleted.`);
    const definition = { ...found.definition, tiles: change(found.definition.tiles ?? []) };
    try {
      await send(pathOf(name), { method: "PUT", body: { definition, etag: found.etag } });
      return await refresh();
    } catch (error) {
      const isRace = error instanceof ApiError && error.status === 412;
      if (!isRace || attempt === MOST_ATTEMPTS) throw error;
    }
  }
}

export function changeTile(name: string, id: string, change: Partial<Tile>): Promise<void> {
  return changeTiles(name, (tiles) => {
    if (!tiles.some((tile) => tile.id === id)) throw new Error("The tile has been removed.");
    return tiles.map((tile) => (tile.id === id ? { ...tile, ...change } : tile));
  });
}

export async function deleteDashboard(name: string): Promise<void> {
  await send(pathOf(name), { method: "DELETE" });
  await refresh();
}
