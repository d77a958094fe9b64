import { queryClient } from "../api/cache";
import { type Container, catalogQuery, type Database } from "../api/catalog";
import type { Job } from "../api/jobs";
import { useTabs } from "../frame/tabs";
import { escapedString } from "../query/languages/names";
import { readFlow } from "./api";
import { newItem } from "./arguments";
import { addStep } from "./flow";
import { type FlowState, openFlow } from "./tab";

export async function newFlow(chosen?: Database, container?: Container): Promise<void> {
  const databases = [chosen, ...(await queryClient.fetchQuery(catalogQuery))];
  const database =
    container?.database ?? databases.find((each) => each?.kind === "documents")?.name;
  const [flow, source] = addStep({ head: "", tail: "", steps: [] }, "source");
  if (container) source.values.container = [newItem("", escapedString(container.name))];
  const definition = { kind: "flow", name: "", run: "manual", ...(database && { database }) };
  openFlow("New data flow", { definition, flow, selected: source.id });
}

export async function editFlow({ name, definition }: Job): Promise<void> {
  const open = useTabs
    .getState()
    .tabs.find(({ kind, state }) => kind === "flow" && (state as FlowState).savedName === name);
  if (open) {
    useTabs.setState({ active: open.id });
    return;
  }
  const flow = await readFlow(definition);
  openFlow(name, {
    definition,
    flow,
    savedName: name,
    saved: definition,
    selected: flow.steps[0]?.id,
  });
}
