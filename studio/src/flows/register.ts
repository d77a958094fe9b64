import { IconRoute } from "@tabler/icons-react";
import { registerAction } from "../frame/actions";
import "./tab";

const common = { icon: IconRoute, writes: true };

registerAction("new", {
  ...common,
  label: "Data flow",
  order: 210,
  description: "Reshape, join and write data, with no code.",
  run: async ({ database, container }) => (await import("./open")).newFlow(database, container),
});

registerAction("container", {
  ...common,
  label: "New data flow",
  order: 110,
  run: async (container) => (await import("./open")).newFlow(undefined, container),
});

registerAction("job", {
  ...common,
  label: "Edit",
  order: 10,
  when: ({ kind }) => kind === "flow",
  run: async (job) => (await import("./open")).editFlow(job),
});
