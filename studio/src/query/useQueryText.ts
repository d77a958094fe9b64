import type { EditorView } from "@codemirror/view";
import { useEffect, useEffectEvent, useState } from "react";
import type { TabProps } from "../frame/tabs";
import { type Entry, isRemembered } from "./history";
import { spanToRun } from "./languages/support";
import { hideSecrets, type Query } from "./query";
import { openQuery, type QueryState } from "./tab";

/** A tab's text, and its editor. `start` is given what is to run, and the text ahead of that. */
export function useQueryText(
  { state, setState, describe }: TabProps<QueryState>,
  start: (query: Query, before: string) => void,
) {
  const { language, database, container } = state;
  // The tab's state is stored in the browser, so it gets the text without its secrets.
  const [text, setText] = useState(state.text);
  const [editor, setEditor] = useState<EditorView | null>();

  function edit(edited: string) {
    setText(edited);
    setState({ text: hideSecrets(edited) });
    describe({ isDirty: edited.trim() !== "" });
  }

  function runText() {
    if (!editor) return;
    const { from, to } = spanToRun(editor.state, language);
    const place = { language, database, container: language === "nosql" ? container : undefined };
    const chosen = editor.state.sliceDoc(from, to);
    start({ ...place, text: chosen }, editor.state.sliceDoc(0, from));
    if (chosen.trim() === text.trim() && isRemembered(chosen)) describe({ isDirty: false });
  }

  /** In this tab if it is empty, and otherwise in a new one. */
  function recall({ language, database, container, text: recalled }: Entry) {
    if (text.trim()) return openQuery({ language, database, container, text: recalled });
    setText(recalled);
    setState({ language, database, container, text: recalled });
    editor?.focus();
  }

  const runOnce = useEffectEvent(() => {
    setState({ shouldRun: false });
    runText();
  });
  useEffect(() => {
    if (state.shouldRun && editor) runOnce();
  }, [state.shouldRun, editor]);

  return { text, editor, setEditor, edit, runText, recall };
}
