import { IconLayoutDashboard } from "@tabler/icons-react";
import { registerTab } from "../frame/tabs";

const open = registerTab<{ name: string }>(
  "dashboard",
  IconLayoutDashboard,
  () => import("./DashboardTab"),
);

export function openDashboard(name: string): void {
  open(name, { name }, name);
}
