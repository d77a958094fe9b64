import type { EditorView } from "@codemirror/view";
import { Button } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { IconHistory, IconPlayerPlayFilled, IconPlayerStopFilled } from "@tabler/icons-react";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import { CodeEditor, reveal } from "../editor/CodeEditor";
import type { TabProps } from "../frame/tabs";
import { Toolbar } from "../ui/controls";
import { Split } from "../ui/Split";
import { HistoryPanel } from "./HistoryPanel";
import type { Entry } from "./history";
import { spanToRun, supportFor } from "./languages/support";
import { PlacePicker } from "./PlacePicker";
import { hideSecrets } from "./query";
import classes from "./query.module.css";
import { Results } from "./Results";
import { openQuery, type QueryState } from "./tab";
import { useRun } from "./useRun";

const examples = {
  sql: "SELECT TOP 100 * FROM …",
  kql: "table | summarize count() by …",
  nosql: "SELECT * FROM c WHERE …",
};

export default function QueryTab({ state, setState, describe, isActive }: TabProps<QueryState>) {
  const { language, database, container } = state;
  // The tab's state is stored in the browser, so it gets the text without its secrets.
  const [text, setText] = useState(state.text);
  const [editor, setEditor] = useState<EditorView | null>();
  const [hasHistory, setHistory] = useState(false);
  const { run, start, readOn, cancel } = useRun((used) => setState({ database: used }));
  const isRunning = run !== undefined && run.milliseconds === undefined;
  const extensions = useMemo(
    () => supportFor({ language, database, container }),
    [language, database, container],
  );
  const problems = useMemo(
    () => run?.outcome.messages.filter(({ level }) => level === "error"),
    [run],
  );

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
    // The history has it now.
    if (chosen.trim() === text.trim()) describe({ isDirty: false });
  }

  function openEntry({ language, database, container, text: recalled }: Entry) {
    setHistory(false);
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
  useHotkeys(
    isActive && isRunning ? [["Escape", cancel, { preventDefault: false }]] : [],
    [],
    true,
  );
  useHotkeys(isActive ? [["mod+Enter", runText]] : []);

  const RunIcon = isRunning ? IconPlayerStopFilled : IconPlayerPlayFilled;
  return (
    <>
      <Toolbar>
        <Button
          w={88}
          px={0}
          flex="none"
          variant={isRunning ? "default" : "filled"}
          leftSection={<RunIcon size={13} />}
          title={isRunning ? "Esc" : "Ctrl+Enter"}
          onClick={isRunning ? cancel : runText}
        >
          {isRunning ? "Cancel" : "Run"}
        </Button>
        <PlacePicker query={state} change={setState} />
        <Button
          ml="auto"
          flex="none"
          variant={hasHistory ? "light" : "default"}
          aria-expanded={hasHistory}
          leftSection={<IconHistory size={14} />}
          onClick={() => setHistory(!hasHistory)}
        >
          History
        </Button>
      </Toolbar>
      <div className={classes.row}>
        <Split name="query" label="Between the query and its results" initial={240} isStacked>
          <CodeEditor
            ref={setEditor}
            label="Query"
            value={text}
            onChange={edit}
            onRun={runText}
            extensions={extensions}
            problems={problems}
            placeholder={examples[language]}
            autoFocus={isActive}
          />
          <Results
            run={run}
            state={state}
            setState={setState}
            readOn={readOn}
            reveal={(problem) => editor && reveal(editor, problem)}
          />
        </Split>
        {hasHistory && <HistoryPanel open={openEntry} />}
      </div>
    </>
  );
}
