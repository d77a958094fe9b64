import { IconLayoutDashboard } from "@tabler/icons-react";
import { registerAction } from "../frame/actions";
import { registerTab } from "../frame/tabs";
import "./tab";

const openList = registerTab("dashboards", IconLayoutDashboard, () => import("./DashboardList"));

registerAction("page", {
  label: "Dashboards",
  icon: IconLayoutDashboard,
  order: 10,
  run: () => openList("Dashboards", {}, "all"),
});

registerAction("new", {
  label: "Dashboard",
  icon: IconLayoutDashboard,
  order: 200,
  description: "Charts and tables that follow new writes.",
  writes: true,
  run: async () => (await import("./dialogs")).newDashboard(),
});
