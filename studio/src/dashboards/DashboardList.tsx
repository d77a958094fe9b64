import { Anchor, Button, Title } from "@mantine/core";
import { IconCopy, IconLayoutDashboard, IconPlus, IconTrash } from "@tabler/icons-react";
import { useCanWrite } from "../api/session";
import type { TabProps } from "../frame/tabs";
import { IconButton, Toolbar } from "../ui/controls";
import { confirm, notifyError } from "../ui/dialogs";
import { plural } from "../ui/format";
import { type Column, DataTable, Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { askForName, newDashboard } from "./dialogs";
import { createDashboard, type Dashboard, deleteDashboard, useDashboards } from "./store";
import { openDashboard } from "./tab";

function Actions({ name, definition: { tiles = [] } }: Dashboard) {
  const canWrite = useCanWrite();
  function duplicate() {
    const submit = (copy: string) => createDashboard(copy, tiles);
    askForName("Duplicate the dashboard", {
      label: "Name",
      action: "Duplicate",
      initial: `${name} copy`,
      submit,
    });
  }
  async function remove() {
    const message = `“${name}” and its ${plural(tiles.length, "tile")} will be deleted for everyone.`;
    if (await confirm({ title: "Delete the dashboard?", message, action: "Delete" })) {
      await deleteDashboard(name);
    }
  }
  if (!canWrite) return null;
  return (
    <>
      <IconButton label={`Duplicate ${name}`} icon={IconCopy} onClick={duplicate} />
      <IconButton
        label={`Delete ${name}`}
        icon={IconTrash}
        onClick={() => remove().catch(notifyError)}
      />
    </>
  );
}

const columns: Column<Dashboard>[] = [
  {
    title: "Name",
    cell: ({ name }) => (
      <Anchor component="button" ta="left" onClick={() => openDashboard(name)}>
        {name}
      </Anchor>
    ),
  },
  {
    title: "Databases",
    cell: ({ definition }) =>
      [...new Set(definition.tiles?.map(({ query }) => query.database))].join(", "),
  },
  { title: "Tiles", isNumber: true, cell: ({ definition }) => definition.tiles?.length ?? 0 },
  { title: "", isNumber: true, width: 120, cell: (dashboard) => <Actions {...dashboard} /> },
];

export default function DashboardList({ isActive }: TabProps<object>) {
  const canWrite = useCanWrite();
  const dashboards = useDashboards(isActive);
  return (
    <>
      <Toolbar>
        <Title order={2} flex={1}>
          Dashboards
        </Title>
        {canWrite && (
          <Button leftSection={<IconPlus size={14} />} onClick={newDashboard}>
            New dashboard
          </Button>
        )}
      </Toolbar>
      <Loaded query={dashboards}>
        {(all) =>
          all.length === 0 ? (
            <Empty
              icon={IconLayoutDashboard}
              title="No dashboards"
              hint="A dashboard keeps charts and tables up to date, for everyone who signs in to this server."
            />
          ) : (
            <Page>
              <DataTable columns={columns} rows={all} keyOf={({ name }) => name} />
            </Page>
          )
        }
      </Loaded>
    </>
  );
}
