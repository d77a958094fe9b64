import { QueryClient } from "@tanstack/react-query";

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server is usually on this machine, so being offline says nothing about it.
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});
