import { useRef, useState } from "react";
import { request, requestExact, route } from "../api/client";
import { type Job, refreshJobs, saveJob } from "../api/jobs";
import { isObject, type JsonObject } from "../api/json";
import type { TabProps } from "../frame/tabs";
import { readFlow, unfinished, withScript } from "./api";
import { type Flow, scriptOf } from "./flow";
import type { LinkedService } from "./ServicesPane";
import type { EditFlow } from "./StepForm";
import type { FlowState } from "./tab";

const MOST_UNDONE = 100;

/** Applies the job. Some kinds of flow start by that alone, and must not be run twice. */
async function store({ flow, script, saved }: FlowState, definition: JsonObject) {
  const name = String(definition.name).trim();
  const gap = script === undefined ? unfinished(flow, flow.steps) : undefined;
  if (!name) throw new Error("Give the flow a name.");
  if (gap) throw new Error(gap.message);
  const body = { ...withScript(definition, script ?? scriptOf(flow).text, flow), name };
  const { outcome } = await saveJob(body, saved);
  const job = await requestExact<Job>(route`/api/jobs/${name}`);
  const { run = "once" } = definition;
  const startsAtOnce = isObject(run)
    ? outcome === "created" && !run.startTime
    : run === "once" && outcome !== "unchanged";
  return {
    name,
    saved: job.definition,
    hasStarted: startsAtOnce || run === "continuous",
  };
}

export type FlowEditor = ReturnType<typeof useFlowEditor>;

/** The changes that can be made to a flow's tab. A `failure` lasts until the next of them. */
export function useFlowEditor({ state, setState, describe }: TabProps<FlowState>) {
  const latest = useRef(state);
  latest.current = state;
  const [undoable, setUndoable] = useState<{ flow: Flow; subject?: string }[]>([]);
  // Forms keep state of their own, which must go when the flow is replaced under them.
  const [generation, setGeneration] = useState(0);
  const [failure, setFailure] = useState<unknown>();
  const [isBusy, setBusy] = useState(false);
  // These hold secrets, so they stay out of the tab's state, which the browser stores.
  const [services, setServices] = useState<LinkedService[]>([]);
  const definition = {
    ...state.definition,
    ...(services.length > 0 && { linkedServices: services }),
  };

  function change(changed: Partial<FlowState>) {
    latest.current = { ...latest.current, ...changed };
    setState(changed);
    setFailure(undefined);
    describe({ isDirty: true });
  }

  function changeServices(changed: LinkedService[]) {
    setServices(changed);
    change({ definition: { ...state.definition } });
  }

  const edit: EditFlow = (apply, subject) => {
    const { flow } = latest.current;
    setUndoable((earlier) =>
      subject && earlier.at(-1)?.subject === subject
        ? earlier
        : [...earlier.slice(-MOST_UNDONE), { flow, subject }],
    );
    change({ flow: apply(flow) });
  };

  const resetForms = () => setGeneration(generation + 1);

  function undo() {
    change({ flow: undoable.at(-1)?.flow ?? state.flow });
    setUndoable(undoable.slice(0, -1).map(({ flow }) => ({ flow })));
    resetForms();
  }

  async function attempt(work: () => Promise<void>): Promise<boolean> {
    setBusy(true);
    setFailure(undefined);
    const hasWorked = await work().then(
      () => true,
      (error) => void setFailure(error),
    );
    setBusy(false);
    return hasWorked ?? false;
  }

  function showScript() {
    setFailure(undefined);
    setState({ script: scriptOf(state.flow).text });
  }

  async function showCanvas() {
    const { script = "", flow } = state;
    if (script !== scriptOf(flow).text) {
      const read = await readFlow({ script });
      edit(() => read);
      setState({ definition: withScript(state.definition, script, flow) });
    }
    setState({ script: undefined });
  }

  async function save(shouldRun: boolean) {
    const { name, saved, hasStarted } = await store(state, definition);
    setState({ savedName: name, saved });
    const isAsSaved = (["flow", "script", "definition"] as const).every(
      (part) => latest.current[part] === state[part],
    );
    describe({ title: name, isDirty: !isAsSaved });
    if (shouldRun && !hasStarted) await request(route`/api/jobs/${name}/run`, { body: {} });
    await refreshJobs();
  }

  return {
    ...{ change, edit, generation, failure, isBusy, showScript },
    ...{ definition, services, changeServices, resetForms },
    undo: undoable.length > 0 ? undo : undefined,
    showCanvas: () => attempt(showCanvas),
    save: () => attempt(() => save(false)),
    run: () => attempt(() => save(true)),
  };
}
