import { IconHeartbeat } from "@tabler/icons-react";
import { registerAction } from "../frame/actions";
import { registerTab } from "../frame/tabs";

const open = registerTab("monitor", IconHeartbeat, () => import("./MonitorTab"));

registerAction("page", {
  order: 30,
  label: "Monitor",
  icon: IconHeartbeat,
  run: () => open("Monitor", {}, ""),
});
