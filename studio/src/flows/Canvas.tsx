import "@xyflow/react/dist/style.css";
import { ActionIcon, Menu, useComputedColorScheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { IconAlertCircle, IconCircleDashed, IconGitBranch, IconPlus } from "@tabler/icons-react";
import {
  Background,
  Controls,
  type Edge,
  Handle,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
  useUpdateNodeInternals,
} from "@xyflow/react";
import { useEffect, useState } from "react";
import type { Fault } from "./api";
import {
  candidateInputs,
  changeStep,
  type Flow,
  findStream,
  missingFrom,
  type Step,
  type Stream,
  streamsOf,
} from "./flow";
import classes from "./flow.module.css";
import { layOut } from "./layout";
import { operationOf, operations } from "./operations";
import type { EditFlow } from "./StepForm";
import { stringOf } from "./syntax";

const WIDTH = 168;
const HEIGHT = 52;
const BRANCH_HEIGHT = 26;
const GAP = { x: 60, y: 28 };

interface CanvasProps {
  flow: Flow;
  selected: Step | undefined;
  fault: Fault | undefined;
  select: (step: Step) => void;
  add: (operation: string, after: Stream, isBranch: boolean) => void;
  edit: EditFlow;
}

type StepNode = Node<{ step: Step; canvas: CanvasProps }, "step">;

function AddMenu({ stream, canvas }: { stream: Stream; canvas: CanvasProps }) {
  const isRead = canvas.flow.steps.some(({ inputs }) => inputs.includes(stream.id));
  // The form of a new step takes the focus.
  const [hasAdded, setAdded] = useState(false);
  const items = (isBranch: boolean) =>
    Object.entries(operations)
      .filter(([, { inputs }]) => inputs.length > 0)
      .map(([name, { label, icon: Glyph }]) => (
        <Menu.Item
          key={name}
          leftSection={<Glyph size={15} />}
          onClick={() => {
            setAdded(true);
            canvas.add(name, stream, isBranch);
          }}
        >
          {label}
        </Menu.Item>
      ));
  return (
    <Menu position="right-start" width={190} returnFocus={!hasAdded} onOpen={() => setAdded(false)}>
      <Menu.Target>
        <ActionIcon
          className={`${classes.add} nopan`}
          variant="default"
          size={20}
          radius="xl"
          aria-label={`Add a step after ${stream.name}`}
        >
          <IconPlus size={13} />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown>
        {items(false)}
        {isRead && (
          <Menu.Sub>
            <Menu.Divider />
            <Menu.Sub.Target>
              <Menu.Sub.Item leftSection={<IconGitBranch size={15} />}>New branch</Menu.Sub.Item>
            </Menu.Sub.Target>
            <Menu.Sub.Dropdown>{items(true)}</Menu.Sub.Dropdown>
          </Menu.Sub>
        )}
      </Menu.Dropdown>
    </Menu>
  );
}

function captionOf({ operation, values }: Step): string {
  const names = [values.container, values.tableName, values.folderPath].map(
    (items) => items?.[0]?.text,
  );
  const key = values.place?.[0]?.key;
  const place = names[key === "container" ? 0 : key === "kusto" || key === "postgres" ? 1 : 2];
  return [operationOf(operation).label, stringOf(place ?? "")].filter(Boolean).join(" · ");
}

function StepBox({ data: { step, canvas } }: NodeProps<StepNode>) {
  const Glyph = operationOf(step.operation).icon;
  const streams = streamsOf(step);
  const hasFault = canvas.fault?.step?.id === step.id;
  const update = useUpdateNodeInternals();
  const handles = streams.map(({ id }) => id).join();
  // biome-ignore lint/correctness/useExhaustiveDependencies: the handles move when branches change.
  useEffect(() => update(step.id), [handles, step.id, update]);
  const outlet = (stream: Stream) => (
    <>
      <Handle type="source" position={Position.Right} id={stream.id} />
      <AddMenu stream={stream} canvas={canvas} />
    </>
  );
  return (
    <div
      className={classes.step}
      data-operation={step.operation}
      data-fault={hasFault || undefined}
    >
      <div>
        <button
          type="button"
          className={classes.face}
          aria-label={`${step.name}: ${captionOf(step)}`}
          aria-pressed={canvas.selected?.id === step.id}
          onClick={() => canvas.select(step)}
        >
          <Glyph size={20} />
          <span>
            <b>{step.name}</b>
            <small>{captionOf(step)}</small>
          </span>
          {hasFault && <IconAlertCircle size={16} color="var(--danger)" title="It has an error" />}
          {!hasFault && missingFrom(canvas.flow, step) && (
            <IconCircleDashed size={16} color="var(--warning)" title="It is unfinished" />
          )}
        </button>
        {step.inputs.map((_, i) => (
          <Handle
            // biome-ignore lint/suspicious/noArrayIndexKey: an input is known by its place.
            key={i}
            type="target"
            id={String(i)}
            position={i === 0 ? Position.Left : Position.Bottom}
          />
        ))}
        {streams[0] && streams[0].branch === undefined && outlet(streams[0])}
      </div>
      {streams
        .filter(({ branch }) => branch !== undefined)
        .map((stream) => (
          <div key={stream.id} className={classes.branch}>
            <span>{stream.branch}</span>
            {outlet(stream)}
          </div>
        ))}
    </div>
  );
}

const nodeTypes = { step: StepBox };
const FIT = { maxZoom: 1, minZoom: 0.5, padding: 40 };

/** Brings every step into view when the drawing, or the room for it, changes. */
function Fit({ shape }: { shape: string }) {
  const { fitView } = useReactFlow();
  // biome-ignore lint/correctness/useExhaustiveDependencies: it follows the shape.
  useEffect(() => {
    const timer = setTimeout(() => fitView(FIT), 30);
    return () => clearTimeout(timer);
  }, [shape, fitView]);
  return null;
}

function nodesOf(canvas: CanvasProps): StepNode[] {
  const places = [...layOut(canvas.flow)];
  const heightOf = (step: Step) => HEIGHT + (step.values.branches?.length ?? 0) * BRANCH_HEIGHT;
  const rows = Map.groupBy(places, ([, { row }]) => row);
  let y = 0;
  return [...rows.values()].flatMap((row) => {
    const top = y;
    y += Math.max(...row.map(([step]) => heightOf(step))) + GAP.y;
    return row.map(([step, { column }]) => {
      const size = { width: WIDTH, height: heightOf(step) };
      const position = { x: column * (WIDTH + GAP.x), y: top };
      return {
        id: step.id,
        type: "step",
        position,
        ...size,
        measured: size,
        data: { step, canvas },
      };
    });
  });
}

/** Steps are placed by what they read, so a flow has no positions to save. */
export function Canvas(props: CanvasProps) {
  const { flow, edit } = props;
  const { ref, width, height } = useElementSize<HTMLDivElement>();
  const scheme = useComputedColorScheme("light");
  const nodes = nodesOf(props);
  const edges = flow.steps.flatMap((step) =>
    step.inputs.flatMap((id, i): Edge[] => {
      const source = findStream(flow, id)?.step.id;
      const ends = { sourceHandle: id, target: step.id, targetHandle: String(i) };
      return source ? [{ id: `${step.id} ${i}`, source, ...ends, type: "smoothstep" }] : [];
    }),
  );
  const stepOf = (id: string) => flow.steps.find((step) => step.id === id);
  return (
    <div ref={ref} className={classes.canvas}>
      <ReactFlow
        aria-label="Canvas"
        {...{ nodes, edges, nodeTypes }}
        forceColorMode={scheme}
        fitView
        fitViewOptions={FIT}
        minZoom={0.2}
        nodesDraggable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        deleteKeyCode={null}
        panActivationKeyCode={null}
        zoomOnDoubleClick={false}
        attributionPosition="bottom-right"
        isValidConnection={({ sourceHandle, target }) => {
          const step = stepOf(target);
          return (
            step !== undefined && candidateInputs(flow, step).some(({ id }) => id === sourceHandle)
          );
        }}
        onConnect={({ sourceHandle, target, targetHandle }) => {
          const inputs = stepOf(target)?.inputs.with(Number(targetHandle), sourceHandle ?? "");
          edit((now) => changeStep(now, target, { inputs }));
        }}
      >
        <Background gap={16} />
        <Controls
          orientation="horizontal"
          showInteractive={false}
          fitViewOptions={{ ...FIT, minZoom: 0.2 }}
        />
        <Fit shape={JSON.stringify([width, height, nodes.map(({ position }) => position)])} />
      </ReactFlow>
    </div>
  );
}
