import { Anchor, Text } from "@mantine/core";
import { IconAlertCircle, IconAlertTriangle, IconInfoCircle } from "@tabler/icons-react";
import type { Problem } from "../editor/problem";
import { formatCount } from "../ui/format";
import { messageOf } from "../ui/states";
import classes from "./query.module.css";
import type { Message } from "./run/outcome";

const MOST_REMARKS = 1000;
const icons = { error: IconAlertCircle, warning: IconAlertTriangle, info: IconInfoCircle };

export function Messages(props: { messages: Message[]; reveal: (problem: Problem) => void }) {
  const shown = props.messages.slice(-MOST_REMARKS);
  const hidden = props.messages.length - shown.length;
  return (
    <div className={classes.messages}>
      {hidden > 0 && <Text c="dimmed">{formatCount(hidden)} earlier messages are not shown.</Text>}
      {shown.map((each, place) => {
        const { level, message, line, column } = each;
        const Glyph = icons[level];
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a run's messages never move.
          <div key={place} data-level={level} role={level === "error" ? "alert" : undefined}>
            <Glyph size={16} />
            <span>
              {level === "info" ? message : messageOf(message)}
              {line !== undefined && (
                <Anchor component="button" ml={8} onClick={() => props.reveal(each)}>
                  Line {line}
                  {column !== undefined && `, column ${column}`}
                </Anchor>
              )}
            </span>
          </div>
        );
      })}
    </div>
  );
}
