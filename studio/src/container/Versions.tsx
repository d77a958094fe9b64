import { Divider, Flex, Text } from "@mantine/core";
import { Fragment, type ReactNode } from "react";

/** Versions of a document side by side, each under its title. */
export function Versions({ versions }: { versions: Record<string, ReactNode> }) {
  return (
    <Flex flex={1} mih={0}>
      {Object.entries(versions)
        .filter(([, content]) => content)
        .map(([title, content], index) => (
          <Fragment key={title}>
            {index > 0 && <Divider orientation="vertical" color="var(--line)" />}
            <Flex direction="column" flex={1} miw={0}>
              <Text px={12} lh="29px" fz={12} fw={550} c="dimmed">
                {title}
              </Text>
              <Divider color="var(--line)" />
              {content}
            </Flex>
          </Fragment>
        ))}
    </Flex>
  );
}
