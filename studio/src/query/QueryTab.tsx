import { Button } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { IconHistory, IconPlayerPlayFilled, IconPlayerStopFilled } from "@tabler/icons-react";
import { type ReactNode, useMemo, useState } from "react";
import { CodeEditor, reveal } from "../editor/CodeEditor";
import type { TabProps } from "../frame/tabs";
import { Toolbar } from "../ui/controls";
import { Split } from "../ui/Split";
import { HistoryPanel } from "./HistoryPanel";
import type { Entry } from "./history";
import { supportFor } from "./languages/support";
import { PlacePicker } from "./PlacePicker";
import classes from "./query.module.css";
import { Results } from "./Results";
import type { QueryState } from "./tab";
import { useQueryText } from "./useQueryText";
import { useRun } from "./useRun";

const examples = {
  sql: "SELECT TOP 100 * FROM …",
  kql: "table | summarize count() by …",
  nosql: "SELECT * FROM c WHERE …",
};

function QueryToolbar(props: {
  isRunning: boolean;
  runOrCancel: () => void;
  hasHistory: boolean;
  toggleHistory: () => void;
  children: ReactNode;
}) {
  const { isRunning, hasHistory } = props;
  const RunIcon = isRunning ? IconPlayerStopFilled : IconPlayerPlayFilled;
  return (
    <Toolbar>
      <Button
        w={88}
        px={0}
        flex="none"
        variant={isRunning ? "default" : "filled"}
        leftSection={<RunIcon size={13} />}
        title={isRunning ? "Esc" : "Ctrl+Enter"}
        onClick={props.runOrCancel}
      >
        {isRunning ? "Cancel" : "Run"}
      </Button>
      {props.children}
      <Button
        ml="auto"
        flex="none"
        variant={hasHistory ? "light" : "default"}
        aria-expanded={hasHistory}
        leftSection={<IconHistory size={14} />}
        onClick={props.toggleHistory}
      >
        History
      </Button>
    </Toolbar>
  );
}

export default function QueryTab(props: TabProps<QueryState>) {
  const { state, setState, isActive } = props;
  const { language, database, container } = state;
  const [hasHistory, setHistory] = useState(false);
  const { run, start, readOn, cancel } = useRun((used) => setState({ database: used }));
  const { text, editor, setEditor, edit, runText, recall } = useQueryText(props, start);
  const isRunning = run !== undefined && run.milliseconds === undefined;
  const extensions = useMemo(
    () => supportFor({ language, database, container }),
    [language, database, container],
  );
  const problems = useMemo(
    () => run?.outcome.messages.filter(({ level }) => level === "error"),
    [run],
  );
  const canCancel = isActive && isRunning;
  useHotkeys(canCancel ? [["Escape", cancel, { preventDefault: false }]] : [], [], true);
  useHotkeys(isActive ? [["mod+Enter", runText]] : []);
  function openEntry(entry: Entry) {
    setHistory(false);
    recall(entry);
  }

  return (
    <>
      <QueryToolbar
        {...{ isRunning, hasHistory }}
        runOrCancel={isRunning ? cancel : runText}
        toggleHistory={() => setHistory(!hasHistory)}
      >
        <PlacePicker query={state} change={setState} />
      </QueryToolbar>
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
            {...{ run, state, setState, readOn }}
            reveal={(problem) => editor && reveal(editor, problem)}
          />
        </Split>
        {hasHistory && <HistoryPanel open={openEntry} />}
      </div>
    </>
  );
}
