import {
  type Icon,
  IconDatabase,
  IconEye,
  IconFileDatabase,
  IconLeaf,
  IconStack2,
  IconTable,
  IconTableShortcut,
} from "@tabler/icons-react";
import type { Container, Database, Table } from "../api/catalog";

type Kind = Database["kind"] | Container["kind"] | Table["kind"];

export const KINDS: Record<Kind, { icon: Icon; name: string }> = {
  documents: { icon: IconDatabase, name: "Database" },
  sql: { icon: IconDatabase, name: "SQL database" },
  container: { icon: IconStack2, name: "Container" },
  view: { icon: IconEye, name: "Materialized view" },
  collection: { icon: IconLeaf, name: "MongoDB collection" },
  kqlTable: { icon: IconTable, name: "KQL table" },
  kqlView: { icon: IconTableShortcut, name: "KQL materialized view" },
  sqlView: { icon: IconTableShortcut, name: "SQL view" },
  externalTable: { icon: IconFileDatabase, name: "External table" },
};

/** One line of the tree. */
export type Row = { key: string; label: string; database: Database } & (
  | { place: "database"; subject: Database; isOpen: boolean }
  | { place: "container"; subject: Container }
  | { place: "table"; subject: Table }
);

export const keyOf = (subject: { kind: string; name: string }, ...within: string[]) =>
  JSON.stringify([subject.kind, subject.name, ...within]);

function childrenOf(database: Database): Row[] {
  const containers = database.containers.map((subject): Row => {
    const key = keyOf(subject, database.name);
    return { key, label: subject.name, database, place: "container", subject };
  });
  const tables = database.tables.map((subject): Row => {
    const { schema, name } = subject;
    const label = schema && schema !== "dbo" ? `${schema}.${name}` : name;
    return { key: keyOf(subject, database.name, schema), label, database, place: "table", subject };
  });
  return [...containers, ...tables];
}

/** A filter shows what it matches, even within a database that is closed. */
export function visibleRows(databases: Database[], closed: string[], filter: string): Row[] {
  const matches = (label: string) => label.toLowerCase().includes(filter.trim().toLowerCase());
  return databases.flatMap((database): Row[] => {
    const { name, kind, tables } = database;
    const children = childrenOf(database).filter((child) => matches(name) || matches(child.label));
    const isBareMaster = kind === "sql" && name === "master" && tables.length === 0;
    if (isBareMaster || (!matches(name) && children.length === 0)) return [];
    const key = keyOf(database);
    const isOpen = filter !== "" || !closed.includes(key);
    const row: Row = { key, label: name, database, place: "database", subject: database, isOpen };
    return isOpen ? [row, ...children] : [row];
  });
}
