import type { Icon } from "@tabler/icons-react";
import type { Container, Database, Table } from "../api/catalog";
import type { Job } from "../api/jobs";
import { useSession } from "../api/session";

/** The places that have actions, and what an action there is given. */
export interface Subjects {
  /** The header's New menu, and the home page. It is given what is selected in the explorer. */
  new: { database?: Database; container?: Container };
  /** The header's links. */
  page: undefined;
  database: Database;
  /** The first action opens the container, and likewise for a table. */
  container: Container;
  table: Table;
  job: Job;
}

export interface Action<Subject> {
  label: string;
  icon: Icon;
  /** Menus are sorted by this, with a line between each hundred and the next. */
  order: number;
  /** Actions with the same `submenu` are gathered under that label. */
  submenu?: string;
  /** One line, for the home page. An action of the New menu that has none is not shown there. */
  description?: string;
  /** It is hidden from those who signed in with the read-only key. */
  writes?: boolean;
  isDestructive?: boolean;
  when?: (subject: Subject) => boolean;
  /** If it throws or rejects, the error is shown. */
  run: (subject: Subject) => unknown;
}

const actions: { [Place in keyof Subjects]: Action<Subjects[Place]>[] } = {
  new: [],
  page: [],
  database: [],
  container: [],
  table: [],
  job: [],
};

export function registerAction<Place extends keyof Subjects>(
  place: Place,
  action: Action<Subjects[Place]>,
): void {
  actions[place].push(action);
}

export function actionsFor<Place extends keyof Subjects>(place: Place, subject: Subjects[Place]) {
  const { readOnly } = useSession.getState();
  return actions[place]
    .filter((action) => !(action.writes && readOnly) && (action.when?.(subject) ?? true))
    .sort((a, b) => a.order - b.order);
}
