import { Menu } from "@mantine/core";
import { IconBolt, IconChevronDown, IconChevronRight, IconDots } from "@tabler/icons-react";
import { type KeyboardEvent, type MouseEvent, useRef, useState } from "react";
import { ActionItems, runAction } from "../frame/ActionItems";
import { actionsFor } from "../frame/actions";
import { useSelectedNames } from "../frame/selection";
import { formatCompact, plural } from "../ui/format";
import { movedIndex } from "../ui/keys";
import classes from "./explorer.module.css";
import { KINDS, keyOf, type Row } from "./rows";

function descriptionOf(row: Row): string {
  const { name } = KINDS[row.subject.kind];
  if (row.place !== "container") return name;
  const { documents, analyticalStore } = row.subject;
  return `${name}, ${plural(documents, "item")}${analyticalStore ? ", analytical store" : ""}`;
}

function RowContent({ row, openMenu }: { row: Row; openMenu: (event: MouseEvent) => void }) {
  const { icon: KindIcon } = KINDS[row.subject.kind];
  return (
    <>
      {row.place === "database" &&
        (row.isOpen ? <IconChevronDown size={14} /> : <IconChevronRight size={14} />)}
      <KindIcon size={15} />
      <span className={classes.label}>{row.label}</span>
      {row.place === "container" && row.subject.analyticalStore && (
        <IconBolt size={13} className={classes.mark} />
      )}
      <span className={classes.note}>
        {row.place === "container" && formatCompact(row.subject.documents)}
        {row.subject.kind.startsWith("kql") && "KQL"}
        {["sql", "sqlView", "externalTable"].includes(row.subject.kind) && "SQL"}
      </span>
      <button
        type="button"
        className={classes.more}
        tabIndex={-1}
        aria-label={`Actions for ${row.label}`}
        onClick={openMenu}
      >
        <IconDots size={15} />
      </button>
    </>
  );
}

export function Tree({ rows, toggle }: { rows: Row[]; toggle: (key: string) => void }) {
  const tree = useRef<HTMLDivElement>(null);
  const [selected, setSelected] = useState<string>();
  const [menu, setMenu] = useState<{ row: Row; left: number; top: number }>();
  const indexOf = (key?: string) => rows.findIndex((row) => row.key === key);
  const focus = (index: number) =>
    (tree.current?.children[index] as HTMLElement | undefined)?.focus();

  function select(row: Row) {
    setSelected(row.key);
    const container = row.place === "container" ? row.subject.name : undefined;
    useSelectedNames.setState({ database: row.database.name, container });
  }

  function activate(row: Row) {
    if (row.place === "database") toggle(row.key);
    else runAction(actionsFor(row.place, row.subject)[0], row.subject);
  }

  function openMenu(row: Row, event: MouseEvent) {
    event.preventDefault();
    event.stopPropagation();
    focus(indexOf(row.key));
    setMenu({ row, left: event.clientX, top: event.clientY });
  }

  function onKeyDown(row: Row, event: KeyboardEvent) {
    const index = indexOf(row.key);
    const moved = movedIndex(event.key, index, rows.length);
    const isOpen = row.place === "database" && row.isOpen;
    if (moved !== undefined) {
      focus(moved);
    } else if (event.key === "Enter" || event.key === " ") {
      activate(row);
    } else if (event.key === "ArrowRight" && row.place === "database") {
      isOpen ? focus(index + 1) : toggle(row.key);
    } else if (event.key === "ArrowLeft") {
      isOpen ? toggle(row.key) : focus(indexOf(keyOf(row.database)));
    } else if (event.key === "ContextMenu" || (event.key === "F10" && event.shiftKey)) {
      const { left, bottom } = event.currentTarget.getBoundingClientRect();
      setMenu({ row, left: left + 48, top: bottom });
    } else {
      return;
    }
    event.preventDefault();
  }

  function closeMenu() {
    focus(indexOf(menu?.row.key));
    setMenu(undefined);
  }

  const current = Math.max(indexOf(selected), 0);
  return (
    <>
      <div ref={tree} className={classes.tree} role="tree" aria-label="Databases">
        {rows.map((row, index) => (
          <div
            key={row.key}
            className={classes.row}
            role="treeitem"
            aria-label={row.label}
            aria-level={row.place === "database" ? 1 : 2}
            aria-expanded={row.place === "database" ? row.isOpen : undefined}
            aria-selected={row.key === selected}
            title={descriptionOf(row)}
            tabIndex={index === current ? 0 : -1}
            onFocus={() => select(row)}
            onClick={(event) => event.detail < 2 && activate(row)}
            onContextMenu={(event) => openMenu(row, event)}
            onKeyDown={(event) => onKeyDown(row, event)}
          >
            <RowContent row={row} openMenu={(event) => openMenu(row, event)} />
          </div>
        ))}
      </div>
      {menu && (
        <Menu
          opened
          onClose={closeMenu}
          position="bottom-start"
          offset={2}
          returnFocus={false}
          clickOutsideEvents={["mousedown", "touchstart"]}
        >
          <Menu.Target>
            <span style={{ position: "fixed", left: menu.left, top: menu.top }} />
          </Menu.Target>
          <Menu.Dropdown miw={200}>
            <ActionItems place={menu.row.place} subject={menu.row.subject} />
          </Menu.Dropdown>
        </Menu>
      )}
    </>
  );
}
