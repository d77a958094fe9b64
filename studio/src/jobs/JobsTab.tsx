import { Button, Menu, Text } from "@mantine/core";
import { IconChevronDown, IconListCheck, IconPlus, IconSearch } from "@tabler/icons-react";
import { useState } from "react";
import { type Job, useJobs } from "../api/jobs";
import { useCanWrite } from "../api/session";
import { ActionItems } from "../frame/ActionItems";
import { useSelection } from "../frame/selection";
import type { TabProps } from "../frame/tabs";
import { SearchBox, Toolbar } from "../ui/controls";
import { plural } from "../ui/format";
import { Page } from "../ui/layout";
import { Empty, Loaded } from "../ui/states";
import { JobTable } from "./JobTable";

/** Where the kinds of job start, in the New menu. */
const FIRST_JOB = 210;

export default function JobsTab({ isActive }: TabProps<object>) {
  const jobs = useJobs(isActive);
  const selection = useSelection();
  const [search, setSearch] = useState("");

  function listing(all: Job[]) {
    const hint =
      "A job follows a container's changes, to call a URL, keep a copy or a view, or run a data flow.";
    if (all.length === 0) return <Empty icon={IconListCheck} title="No jobs yet" hint={hint} />;
    const found = all.filter(({ name, kind, source, target, state }) =>
      [name, kind, source, target, state].join("\n").toLowerCase().includes(search.toLowerCase()),
    );
    if (found.length === 0) return <Empty icon={IconSearch} title="No job matches" />;
    return (
      <Page>
        <JobTable jobs={found} />
      </Page>
    );
  }

  return (
    <>
      <Toolbar>
        {useCanWrite() && (
          <Menu position="bottom-start">
            <Menu.Target>
              <Button
                variant="default"
                leftSection={<IconPlus size={15} />}
                rightSection={<IconChevronDown size={14} />}
              >
                New job
              </Button>
            </Menu.Target>
            <Menu.Dropdown>
              <ActionItems place="new" subject={selection} from={FIRST_JOB} />
            </Menu.Dropdown>
          </Menu>
        )}
        <SearchBox label="Find a job" value={search} onChange={setSearch} />
        <Text size="sm" c="dimmed" ml="auto">
          {jobs.data && plural(jobs.data.length, "job")}
        </Text>
      </Toolbar>
      <Loaded query={jobs}>{listing}</Loaded>
    </>
  );
}
