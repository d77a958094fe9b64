import { Alert, Box, Button, Group, Text } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { IconAlertTriangle, IconCopy, IconTrash } from "@tabler/icons-react";
import { IconButton, Toolbar } from "../ui/controls";
import { formatTime } from "../ui/format";
import { ErrorNote } from "../ui/states";
import classes from "./container.module.css";
import { idOf } from "./item";
import { JsonEditor } from "./JsonEditor";
import type { Draft, useItemDraft } from "./useItemDraft";
import { Versions } from "./Versions";

type Editing = ReturnType<typeof useItemDraft>;

function Conflict({ editing, isDeleted }: { editing: Editing; isDeleted: boolean }) {
  return (
    <Alert color="yellow" radius={0} p="sm" flex="none" icon={<IconAlertTriangle size={16} />}>
      <Group gap="xs">
        <Text flex="1 1 240px">
          Someone {isDeleted ? "deleted" : "changed"} this item after you opened it, so nothing was
          written.
        </Text>
        <Button variant="default" onClick={editing.discard}>
          {isDeleted ? "Leave it deleted" : "Keep theirs"}
        </Button>
        <Button variant="default" onClick={editing.save} loading={editing.isWriting}>
          {isDeleted ? "Create it again" : "Overwrite with mine"}
        </Button>
      </Group>
    </Alert>
  );
}

export function ItemEditor({
  editing,
  draft,
  canEdit,
  isActive,
}: {
  editing: Editing;
  draft: Draft;
  canEdit: boolean;
  isActive: boolean;
}) {
  const { base, text, theirs } = draft;
  const canSave = editing.isDirty && theirs === undefined;
  useHotkeys(isActive && canEdit ? [["mod+S", () => canSave && editing.save()]] : [], [], true);
  const editor = (
    <JsonEditor
      key={String(base?.value._rid)}
      label="Item"
      autoFocus={!base}
      value={text}
      onChange={editing.edit}
      readOnly={!canEdit || editing.isWriting || editing.isLeaving}
      error={editing.error}
    />
  );
  return (
    <>
      <Toolbar>
        <Text fw={600} truncate flex={1}>
          {base ? idOf(base.value, editing.isCollection) : "New item"}
        </Text>
        {canEdit ? (
          <>
            <IconButton
              label="Edit a copy"
              icon={IconCopy}
              disabled={!base}
              onClick={editing.copy}
            />
            <IconButton
              label="Delete the item"
              icon={IconTrash}
              disabled={!base}
              onClick={editing.remove}
            />
            <Button variant="default" disabled={!canSave} onClick={editing.discard}>
              Discard
            </Button>
            <Button disabled={!canSave} loading={editing.isWriting} onClick={editing.save}>
              Save
            </Button>
          </>
        ) : (
          <Text size="sm" c="dimmed">
            Read-only
          </Text>
        )}
      </Toolbar>
      {theirs !== undefined && <Conflict editing={editing} isDeleted={theirs === null} />}
      {editing.error && (
        <Box p={8}>
          <ErrorNote error={editing.error} />
        </Box>
      )}
      {theirs ? (
        <Versions
          versions={{
            Mine: editor,
            Theirs: <JsonEditor label="Their version" value={theirs.text} readOnly />,
          }}
        />
      ) : (
        editor
      )}
      {base && (
        <div className={classes.footer}>
          Written {formatTime(Number(base.value._ts) * 1000)} · _etag {String(base.value._etag)} ·
          _rid {String(base.value._rid)}
        </div>
      )}
    </>
  );
}
