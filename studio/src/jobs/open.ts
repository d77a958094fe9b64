import { IconRotateClockwise2 } from "@tabler/icons-react";
import { registerTab } from "../frame/tabs";

const open = registerTab("jobs", IconRotateClockwise2, () => import("./JobsTab"));

export const showJobs = () => open("Jobs", {}, "");
