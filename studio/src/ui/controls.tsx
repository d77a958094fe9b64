import { ActionIcon, type ActionIconProps, Button, Group, TextInput, Tooltip } from "@mantine/core";
import { type Icon, IconChevronDown, IconChevronRight, IconSearch } from "@tabler/icons-react";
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

export function SearchBox(props: {
  label: string;
  value: string;
  onChange: (value: string) => void;
  width?: number | string;
}) {
  const { label, value, onChange, width = 260 } = props;
  return (
    <TextInput
      w={width}
      type="search"
      aria-label={label}
      placeholder={label}
      leftSection={<IconSearch size={14} />}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    />
  );
}

/** Shows or hides the part of a form that few need. */
export function Disclosure(props: {
  label: string;
  isOpen: boolean;
  setOpen: (isOpen: boolean) => void;
}) {
  const { label, isOpen, setOpen } = props;
  const Chevron = isOpen ? IconChevronDown : IconChevronRight;
  return (
    <Button
      variant="transparent"
      px={0}
      bg="none"
      size="compact-xs"
      aria-expanded={isOpen}
      leftSection={<Chevron size={14} />}
      onClick={() => setOpen(!isOpen)}
    >
      {label}
    </Button>
  );
}
