import {
  IconActivity,
  IconEye,
  IconListDetails,
  IconPlus,
  IconSettings,
  IconSitemap,
  IconStack2,
  IconTrash,
} from "@tabler/icons-react";
import { type Container, type Database, refreshCatalog } from "../api/catalog";
import { route, send } from "../api/client";
import { containerPath } from "../api/documents";
import { KINDS } from "../explorer/rows";
import { registerAction } from "../frame/actions";
import { confirm, notify, openDialog } from "../ui/dialogs";
import { plural } from "../ui/format";
import { NewContainer } from "./NewContainer";
import { NewView } from "./NewView";
import { closeContainers, openContainer } from "./open";

function newContainer(database?: Database) {
  const name = database?.kind === "documents" ? database.name : "";
  openDialog("New container", (close) => <NewContainer database={name} close={close} />);
}

function newView(source?: Container) {
  openDialog("New materialized view", (close) => <NewView source={source} close={close} />, {
    size: 560,
  });
}

async function remove(what: string, name: string, contents: string, path: string) {
  const message = `This deletes “${name}” and ${contents}. It cannot be undone.`;
  if (!(await confirm({ title: `Delete the ${what}?`, message, action: "Delete", mustType: name })))
    return false;
  await send(path, { method: "DELETE" });
  await refreshCatalog();
  notify(`Deleted ${name}.`);
  return true;
}

async function deleteContainer(container: Container) {
  const { database, name, kind, documents } = container;
  const what = kind === "collection" ? kind : KINDS[kind].name.toLowerCase();
  if (
    await remove(
      what,
      name,
      `its ${plural(documents, "item")} from the database “${database}”`,
      containerPath(container),
    )
  )
    closeContainers(database, name);
}

async function deleteDatabase({ name, containers }: Database) {
  const contents = `all that it holds, including ${plural(containers.length, "container")}`;
  if (await remove("database", name, contents, route`/dbs/${name}`)) closeContainers(name);
}

for (const [order, label, icon, section] of [
  [0, "Items", IconListDetails, "items"],
  [10, "Schema", IconSitemap, "schema"],
  [20, "Change feed", IconActivity, "feed"],
  [30, "Settings", IconSettings, "settings"],
] as const) {
  registerAction("container", { order, label, icon, run: (it) => openContainer(it, section) });
}
registerAction("container", {
  order: 310,
  label: "New materialized view…",
  icon: IconEye,
  writes: true,
  when: ({ kind }) => kind !== "view",
  run: newView,
});
registerAction("container", {
  order: 900,
  label: "Delete…",
  icon: IconTrash,
  writes: true,
  isDestructive: true,
  run: deleteContainer,
});

const hasDocuments = ({ kind }: Database) => kind === "documents";
registerAction("database", {
  order: 100,
  label: "New container…",
  icon: IconPlus,
  writes: true,
  when: hasDocuments,
  run: newContainer,
});
registerAction("database", {
  order: 900,
  label: "Delete…",
  icon: IconTrash,
  writes: true,
  isDestructive: true,
  when: hasDocuments,
  run: deleteDatabase,
});

registerAction("new", {
  order: 100,
  label: "Container",
  icon: IconStack2,
  description: "Hold JSON documents, as rows and as columns.",
  writes: true,
  run: ({ database }) => newContainer(database),
});
registerAction("new", {
  order: 220,
  label: "Materialized view",
  icon: IconEye,
  writes: true,
  run: ({ container }) => newView(container),
});
