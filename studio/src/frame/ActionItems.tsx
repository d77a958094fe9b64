import { Menu } from "@mantine/core";
import { Fragment } from "react";
import { notifyError } from "../ui/dialogs";
import { type Action, actionsFor, type Subjects } from "./actions";

export async function runAction<Subject>(action: Action<Subject> | undefined, subject: Subject) {
  try {
    await action?.run(subject);
  } catch (error) {
    notifyError(error);
  }
}

const section = (action: { order: number }) => Math.floor(action.order / 100);

/** What goes in a Menu.Dropdown. */
export function ActionItems<Place extends keyof Subjects>(props: {
  place: Place;
  subject: Subjects[Place];
  /** The least order that is shown. */
  from?: number;
}) {
  const item = (action: Action<Subjects[Place]>) => (
    <Menu.Item
      key={action.label}
      color={action.isDestructive ? "red" : undefined}
      leftSection={<action.icon size={15} />}
      onClick={() => runAction(action, props.subject)}
    >
      {action.label}
    </Menu.Item>
  );
  const all = actionsFor(props.place, props.subject).filter(
    ({ order }) => order >= (props.from ?? 0),
  );
  const under = (submenu: string) => all.filter((action) => action.submenu === submenu);
  const top = all.filter((action) => !action.submenu || under(action.submenu)[0] === action);
  return top.map((action, index) => (
    <Fragment key={action.submenu ?? action.label}>
      {section(top[index - 1] ?? action) !== section(action) && <Menu.Divider />}
      {action.submenu ? (
        <Menu.Sub>
          <Menu.Sub.Target>
            <Menu.Sub.Item leftSection={<action.icon size={15} />}>{action.submenu}</Menu.Sub.Item>
          </Menu.Sub.Target>
          <Menu.Sub.Dropdown>{under(action.submenu).map(item)}</Menu.Sub.Dropdown>
        </Menu.Sub>
      ) : (
        item(action)
      )}
    </Fragment>
  ));
}
