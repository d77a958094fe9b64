import { useQuery } from "@tanstack/react-query";
import { request } from "../api/client";

/** Reads a route again and again, while `isLive`. */
export function usePoll<Reply>(path: string, everyMs: number, isLive: boolean) {
  return useQuery({
    queryKey: [path],
    queryFn: () => request<Reply>(path),
    refetchInterval: everyMs,
    enabled: isLive,
  });
}
