import {
  Badge,
  Button,
  Group,
  Menu,
  Text,
  useComputedColorScheme,
  useMantineColorScheme,
} from "@mantine/core";
import { IconChevronDown, IconLogout, IconMoon, IconPlus, IconSun } from "@tabler/icons-react";
import { useCatalog } from "../api/catalog";
import { send } from "../api/client";
import { signOut, useCanWrite, useSession } from "../api/session";
import { IconButton } from "../ui/controls";
import { confirm } from "../ui/dialogs";
import { ActionItems, runAction } from "./ActionItems";
import { actionsFor } from "./actions";
import classes from "./frame.module.css";
import { useSelection } from "./selection";
import { useTabs } from "./tabs";

async function askAndSignOut() {
  const message = "Your open tabs and query history will be removed from this browser.";
  const isEmpty = useTabs.getState().tabs.length === 0;
  if (!isEmpty && !(await confirm({ title: "Sign out?", message, action: "Sign out" }))) return;
  const isEnded = await send("/api/studio/session", { method: "DELETE" }).then(
    () => true,
    () => useSession.getState().token === null,
  );
  const warning = {
    title: "The server did not end the session",
    message: "This browser can forget it, but a copy of its token would still work.",
    action: "Forget it",
  };
  if (isEnded || (await confirm(warning))) signOut();
}

export function Header() {
  const { toggleColorScheme } = useMantineColorScheme();
  const isDark = useComputedColorScheme() === "dark";
  const canWrite = useCanWrite();
  const selection = useSelection();
  const isAway = useCatalog().isError;
  return (
    <header className={classes.header}>
      <Group gap={8} wrap="nowrap" className={classes.brand}>
        <img src="/studio/logo.svg" alt="" width={22} height={22} />
        <Text fw={600} size="lg">
          Parallax
        </Text>
        <Text c="dimmed" size="lg">
          Studio
        </Text>
      </Group>
      <Menu position="bottom-start">
        <Menu.Target>
          <Button leftSection={<IconPlus size={15} />} rightSection={<IconChevronDown size={14} />}>
            New
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          <ActionItems place="new" subject={selection} />
        </Menu.Dropdown>
      </Menu>
      <Group component="nav" gap={2} wrap="nowrap" flex={1}>
        {actionsFor("page", undefined).map((page) => (
          <Button
            key={page.label}
            variant="subtle"
            color="gray"
            c="var(--mantine-color-text)"
            leftSection={<page.icon size={16} />}
            onClick={() => runAction(page, undefined)}
          >
            {page.label}
          </Button>
        ))}
      </Group>
      {!canWrite && <Badge color="gray">Read-only</Badge>}
      <Group gap={6} wrap="nowrap" role="status">
        <span className={classes.light} data-away={isAway || undefined} />
        <Text size="sm" c={isAway ? "var(--danger)" : "dimmed"} truncate>
          {isAway ? "Reconnecting…" : location.host}
        </Text>
      </Group>
      <IconButton
        label={isDark ? "Light theme" : "Dark theme"}
        icon={isDark ? IconSun : IconMoon}
        onClick={() => toggleColorScheme()}
      />
      <IconButton label="Sign out" icon={IconLogout} onClick={askAndSignOut} />
    </header>
  );
}
