import { create } from "zustand";
import { persist } from "zustand/middleware";

export interface Session {
  /** Stands in for a key, which the browser never keeps. */
  token: string | null;
  readOnly: boolean;
  /** Why the last session ended, or a link did not start one. */
  notice?: string;
}

export const useSession = create<Session>()(
  persist((): Session => ({ token: null, readOnly: false }), {
    name: "parallax.session",
    partialize: ({ token, readOnly }) => ({ token, readOnly }),
  }),
);

// Signing in or out in one window does so in all.
window.addEventListener("storage", ({ key }) => {
  if (key === "parallax.session") useSession.persist.rehydrate();
  if (key === null) restart();
});

function restart() {
  sessionStorage.clear();
  location.reload();
}

/** Forgets the session, and all that was typed or fetched in it. */
export function signOut(): void {
  useSession.setState({ token: null });
  localStorage.clear();
  restart();
}

export function useCanWrite(): boolean {
  return useSession((session) => !session.readOnly);
}
