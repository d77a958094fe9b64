import { create } from "zustand";
import { persist } from "zustand/middleware";
import { hideSecrets, type Query } from "./query";

const MOST_ENTRIES = 200;
// The browser gives a site about five million, which the open tabs need too.
const MOST_LETTERS = 1_000_000;

export interface Entry extends Query {
  /** Milliseconds since 1970. */
  started: number;
  summary: string;
  hasFailed: boolean;
}

export const useHistory = create<{ entries: Entry[] }>()(
  persist(() => ({ entries: [] as Entry[] }), { name: "parallax.history" }),
);

export const isRemembered = (text: string): boolean => text.length <= MOST_LETTERS / 10;

/** A query that is run again moves to the top. */
export function remember(given: Entry): void {
  if (!isRemembered(given.text)) return;
  const entry = { ...given, text: hideSecrets(given.text) };
  const keyOf = (each: Entry) =>
    JSON.stringify([each.language, each.database, each.container, each.text]);
  // Another window may have added to it.
  useHistory.persist.rehydrate();
  const others = useHistory.getState().entries.filter((each) => keyOf(each) !== keyOf(entry));
  let letters = 0;
  const entries = [entry, ...others].slice(0, MOST_ENTRIES).filter(({ text }) => {
    letters += text.length;
    return letters <= MOST_LETTERS;
  });
  useHistory.setState({ entries });
}
