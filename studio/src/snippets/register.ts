import { IconCode, IconEye, IconFlame, IconSql, IconTable } from "@tabler/icons-react";
import type { Container } from "../api/catalog";
import { type Action, registerAction } from "../frame/actions";
import { whileShowing } from "../ui/dialogs";

const load = () => import("./dialogs");
const hasColumns = ({ analyticalStore }: Container) => analyticalStore;

const actions: Omit<Action<Container>, "order">[] = [
  {
    label: "SELECT TOP 100",
    icon: IconSql,
    when: hasColumns,
    run: async (container) => (await load()).openSelect(container),
  },
  {
    label: "SQL view",
    icon: IconEye,
    when: hasColumns,
    writes: true,
    run: async (container) => (await load()).openView(container),
  },
  {
    label: "KQL table and connection",
    icon: IconTable,
    writes: true,
    run: async (container) => (await load()).showKqlTable(container),
  },
  {
    label: "Spark",
    icon: IconFlame,
    run: async (container) => (await load()).showSpark(container),
  },
  {
    label: "Client connection",
    icon: IconCode,
    run: async (container) => (await load()).showClients(container),
  },
];

for (const [place, action] of actions.entries()) {
  registerAction("container", {
    ...action,
    order: 200 + place,
    submenu: "Generate code",
    run: (container) =>
      whileShowing("Generating the code…", Promise.resolve(action.run(container))),
  });
}
