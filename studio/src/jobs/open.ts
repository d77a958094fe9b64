import { IconListCheck } from "@tabler/icons-react";
import { registerTab } from "../frame/tabs";

const open = registerTab("jobs", IconListCheck, () => import("./JobsTab"));

export const showJobs = () => open("Jobs", {}, "");
