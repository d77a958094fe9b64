import { Anchor, Button, Table, Title } from "@mantine/core";
import { IconCopy, IconLayoutDashboard, IconPlus, IconTrash } from "@tabler/icons-react";
import { useCanWrite } from "../api/session";
import type { TabProps } from "../frame/tabs";
import { IconButton, Toolbar } from "../ui/controls";
import { confirm, notifyError } from "../ui/dialogs";
import { plural } from "../ui/format";
import { Empty, Loaded } from "../ui/states";
import { askForName, newDashboard } from "./dialogs";
import { createDashboard, type Dashboard, deleteDashboard, useDashboards } from "./store";
import { openDashboard } from "./tab";

function DashboardRow({ name, definition: { tiles = [] } }: Dashboard) {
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
  return (
    <Table.Tr>
      <Table.Td>
        <Anchor component="button" ta="left" onClick={() => openDashboard(name)}>
          {name}
        </Anchor>
      </Table.Td>
      <Table.Td>{tiles.length}</Table.Td>
      <Table.Td>{[...new Set(tiles.map(({ query }) => query.database))].join(", ")}</Table.Td>
      <Table.Td ta="right" py={2}>
        {canWrite && (
          <>
            <IconButton label={`Duplicate ${name}`} icon={IconCopy} onClick={duplicate} />
            <IconButton
              label={`Delete ${name}`}
              icon={IconTrash}
              onClick={() => remove().catch(notifyError)}
            />
          </>
        )}
      </Table.Td>
    </Table.Tr>
  );
}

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
            <div style={{ overflow: "auto" }}>
              <Table horizontalSpacing={12} highlightOnHover>
                <Table.Thead>
                  <Table.Tr>
                    <Table.Th>Name</Table.Th>
                    <Table.Th>Tiles</Table.Th>
                    <Table.Th>Databases</Table.Th>
                    <Table.Th aria-label="Actions" />
                  </Table.Tr>
                </Table.Thead>
                <Table.Tbody>
                  {all.map((dashboard) => (
                    <DashboardRow key={dashboard.name} {...dashboard} />
                  ))}
                </Table.Tbody>
              </Table>
            </div>
          )
        }
      </Loaded>
    </>
  );
}
