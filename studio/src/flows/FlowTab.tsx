import { Box, Button, Group, SegmentedControl } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import {
  IconArrowBackUp,
  IconDeviceFloppy,
  IconPlayerPlayFilled,
  IconPlus,
  IconRoute,
} from "@tabler/icons-react";
import { useMemo, useState } from "react";
import { CodeEditor } from "../editor/CodeEditor";
import { problemOf } from "../editor/problem";
import type { TabProps } from "../frame/tabs";
import { IconButton, Toolbar } from "../ui/controls";
import { notify } from "../ui/dialogs";
import { Split } from "../ui/Split";
import { Empty, ErrorNote } from "../ui/states";
import { faultOf, usePreview } from "./api";
import { Canvas } from "./Canvas";
import { FlowSettings } from "./FlowSettings";
import {
  addStep,
  findStream,
  removeStep,
  type Step,
  type Stream,
  scriptOf,
  streamsOf,
} from "./flow";
import { flowLanguage } from "./language";
import { ParametersPane } from "./ParametersPane";
import { type Pane, PreviewPane } from "./PreviewPane";
import { Runs } from "./Runs";
import { ServicesPane } from "./ServicesPane";
import { StepForm } from "./StepForm";
import type { FlowState } from "./tab";
import { type FlowEditor, useFlowEditor } from "./useFlowEditor";

interface FlowToolbarProps {
  state: FlowState;
  editor: FlowEditor;
  save: () => void;
  run: () => void;
  addSource: () => void;
}

function FlowToolbar({ state, editor, save, run, addSource }: FlowToolbarProps) {
  const { definition } = state;
  const isScript = state.script !== undefined;
  return (
    <Toolbar>
      <Button
        flex="none"
        leftSection={<IconPlayerPlayFilled size={13} />}
        title="Save the flow, and run it"
        disabled={editor.isBusy}
        onClick={run}
      >
        Run
      </Button>
      <Button
        flex="none"
        variant="default"
        leftSection={<IconDeviceFloppy size={15} />}
        title="Ctrl+S"
        disabled={editor.isBusy}
        onClick={save}
      >
        Save
      </Button>
      <FlowSettings
        definition={definition}
        isSaved={state.savedName !== undefined}
        change={(changed) => editor.change({ definition: { ...definition, ...changed } })}
      />
      <Group gap={8} ml="auto" wrap="nowrap" flex="none">
        <IconButton
          label="Undo"
          icon={IconArrowBackUp}
          disabled={isScript || !editor.undo}
          onClick={editor.undo}
        />
        <Button
          variant="default"
          leftSection={<IconPlus size={14} />}
          disabled={isScript}
          onClick={addSource}
        >
          Add a source
        </Button>
        <SegmentedControl
          aria-label="View"
          data={["Canvas", "Script"]}
          value={isScript ? "Script" : "Canvas"}
          onChange={isScript ? editor.showCanvas : editor.showScript}
        />
      </Group>
    </Toolbar>
  );
}

export default function FlowTab(props: TabProps<FlowState>) {
  const { state, setState, isActive } = props;
  const { flow, script } = state;
  const editor = useFlowEditor(props);
  const { definition, services, edit, failure } = editor;
  const [pane, setPane] = useState<Pane>("preview");
  const [branch, setBranch] = useState<string>();
  /** The form that takes the focus when it appears, since the button that had it is done with. */
  const [focused, setFocused] = useState<string>();
  const formKey = (step: Step) => `${step.id} ${editor.generation}`;
  const isScript = script !== undefined;

  const selected = flow.steps.find(({ id }) => id === state.selected) ?? flow.steps[0];
  const streams = selected ? streamsOf(selected) : [];
  // A sink's preview is of the rows that it is given.
  const stream =
    streams.find(({ id }) => id === branch) ?? streams[0] ?? findStream(flow, selected?.inputs[0]);
  const preview = usePreview(definition, flow, isScript ? undefined : stream);
  const fault = failure && !isScript ? faultOf(failure, scriptOf(flow).stepAt) : undefined;
  const problems = useMemo(() => (failure ? [problemOf(failure)] : []), [failure]);

  function select(step: Step, takesFocus = false) {
    setState({ selected: step.id });
    setFocused(takesFocus ? formKey(step) : undefined);
    setPane("preview");
  }
  function add(operation: string, after?: Stream, isBranch?: boolean) {
    const [next, step] = addStep(flow, operation, after, isBranch);
    edit(() => next);
    select(step, true);
  }
  function remove(step: Step) {
    edit((now) => removeStep(now, step));
    const next = findStream(flow, step.inputs[0])?.step ?? flow.steps.find((each) => each !== step);
    if (next) select(next, true);
  }
  const save = async () => (await editor.save()) && notify("The flow is saved.");
  const run = async () => (await editor.run()) && setPane("runs");
  useHotkeys(isActive ? [["mod+S", save]] : [], [], true);

  const runs = <Runs name={state.savedName} isLive={isActive} />;
  const others = {
    runs,
    parameters: <ParametersPane state={state} editor={editor} />,
    services: (
      <ServicesPane
        services={services}
        isSaved={state.savedName !== undefined}
        change={editor.changeServices}
      />
    ),
  };
  return (
    <>
      <FlowToolbar {...{ state, editor, save, run }} addSource={() => add("source")} />
      {failure !== undefined && (
        <Box p={8}>
          <ErrorNote error={fault?.message ?? failure} />
        </Box>
      )}
      {isScript ? (
        <Split name="script" label="Between the script and its runs" initial={400} isStacked>
          <CodeEditor
            label="Script"
            value={script}
            onChange={(text) => editor.change({ script: text })}
            onRun={run}
            extensions={flowLanguage}
            problems={problems}
          />
          {runs}
        </Split>
      ) : !selected ? (
        <Empty icon={IconRoute} title="No steps" hint="A flow starts with a source." />
      ) : (
        <Split name="canvas" label="Between the canvas and the step" initial={280} isStacked>
          <Canvas
            {...{ flow, selected, select, add, edit }}
            fault={fault?.step ? fault : preview.fault}
          />
          <Split name="step" label="Between the step and its preview" initial={480} least={320}>
            <StepForm
              key={formKey(selected)}
              autoFocus={focused === formKey(selected)}
              remove={() => remove(selected)}
              {...{ definition, flow, edit }}
              step={selected}
              services={services.map(({ name }) => name)}
            />
            <PreviewPane
              {...{ pane, setPane, preview, streams, stream, selected, select, others }}
              pick={setBranch}
            />
          </Split>
        </Split>
      )}
    </>
  );
}
