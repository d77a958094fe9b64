import { IconRoute } from "@tabler/icons-react";
import type { JsonObject } from "../api/json";
import { registerTab } from "../frame/tabs";
import type { Flow } from "./flow";

export interface FlowState {
  /** The job, whose script gives way to `flow` or `script`. */
  definition: JsonObject;
  flow: Flow;
  /** While the script is on show, this is the flow, and `flow` is as it was before. */
  script?: string;
  /** Set once there is such a job. */
  savedName?: string;
  /** That job's definition, as the server last gave it. */
  saved?: JsonObject;
  selected?: string;
}

export const openFlow = registerTab<FlowState>("flow", IconRoute, () => import("./FlowTab"));
