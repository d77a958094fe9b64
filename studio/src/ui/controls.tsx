import { ActionIcon, type ActionIconProps, Group, Tooltip } from "@mantine/core";
import type { Icon } from "@tabler/icons-react";
import type { ComponentProps, ReactNode } from "react";

type IconButtonProps = { label: string; icon: Icon } & ActionIconProps & ComponentProps<"button">;

export function IconButton({ label, icon: Glyph, ...rest }: IconButtonProps) {
  return (
    <Tooltip label={label}>
      <ActionIcon
        variant="subtle"
        color="gray"
        c={rest.disabled ? undefined : "dimmed"}
        aria-label={label}
        {...rest}
      >
        <Glyph size={16} />
      </ActionIcon>
    </Tooltip>
  );
}

/** The row of controls at the top of a tab or a pane. */
export function Toolbar({ children }: { children: ReactNode }) {
  return (
    <Group
      gap={8}
      px={12}
      h={44}
      wrap="nowrap"
      flex="none"
      style={{ borderBottom: "1px solid var(--line)" }}
    >
      {children}
    </Group>
  );
}
