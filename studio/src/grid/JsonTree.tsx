import { IconChevronDown, IconChevronRight } from "@tabler/icons-react";
import { useState } from "react";
import { type Json, writeJson } from "../api/json";
import { formatCount, plural } from "../ui/format";
import classes from "./jsonTree.module.css";
import { isNested, isNumber } from "./table";
import "../editor/syntax.css";

const PAGE = 200;

/** A value whose objects and arrays open and close. The first `depth` levels start open. */
export function JsonTree({ value, depth = 2 }: { value: Json; depth?: number }) {
  return (
    <div className={classes.tree}>
      {isNested(value) ? <Members value={value} depth={depth - 1} /> : <Scalar value={value} />}
    </div>
  );
}

function Scalar({ value }: { value: Json }) {
  const kind = isNumber(value) ? "number" : typeof value === "string" ? "string" : "word";
  return <span data-kind={kind}>{kind === "string" ? `"${value}"` : writeJson(value)}</span>;
}

function Members({ value, depth }: { value: Json; depth: number }) {
  const [shown, setShown] = useState(PAGE);
  const members = Object.entries(value as Record<string, Json>);
  return (
    <ul>
      {members.slice(0, shown).map(([name, member]) => (
        <Member key={name} name={name} value={member} depth={depth} />
      ))}
      {members.length > shown && (
        <li>
          <button type="button" onClick={() => setShown(shown + 5 * PAGE)}>
            <span data-kind="summary">{formatCount(members.length - shown)} more…</span>
          </button>
        </li>
      )}
    </ul>
  );
}

function Member({ name, value, depth }: { name: string; value: Json; depth: number }) {
  const size = isNested(value) ? Object.keys(value as object).length : 0;
  const [chosen, setOpen] = useState<boolean>();
  const label = <span data-kind="name">{name}: </span>;
  if (size === 0) {
    return (
      <li className={classes.leaf}>
        {label}
        <Scalar value={value} />
      </li>
    );
  }
  const isOpen = chosen ?? (depth > 0 && size <= 20);
  const Chevron = isOpen ? IconChevronDown : IconChevronRight;
  return (
    <li>
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <Chevron size={14} />
        {label}
        <span data-kind="summary">
          {Array.isArray(value) ? `[${plural(size, "item")}]` : `{${plural(size, "field")}}`}
        </span>
      </button>
      {isOpen && <Members value={value} depth={depth - 1} />}
    </li>
  );
}
