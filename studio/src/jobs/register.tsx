import {
  IconHistory,
  IconLinkOff,
  IconListCheck,
  IconPencil,
  IconPlayerPause,
  IconPlayerPlay,
  IconTrash,
} from "@tabler/icons-react";
import { refreshCatalog } from "../api/catalog";
import { route, send } from "../api/client";
import { type Job, refreshJobs } from "../api/jobs";
import { registerAction } from "../frame/actions";
import { confirm, openDialog } from "../ui/dialogs";
import { FORMS, formFor, type JobForm } from "./forms";
import { JobDialog, type JobDialogProps } from "./JobDialog";
import { showJobs } from "./open";

function openForm(props: JobDialogProps) {
  const noun = props.form.noun.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());
  const title = props.job ? `Edit ${props.job.name}` : `New ${noun}`;
  openDialog(title, (close) => <JobDialog {...props} close={close} />, { size: 560 });
}

async function control({ name }: Job, method: string, action = "") {
  await send(route`/api/jobs/${name}` + action, { method });
  await refreshJobs();
}

async function replay(job: Job) {
  const repeats = job.kind === "trigger" || job.kind === "kustoConnection";
  const message = `“${job.name}” will read its source again from the beginning${repeats ? ", and deliver its changes a second time" : ""}.`;
  if (await confirm({ title: "Replay the job?", message, action: "Replay" }))
    await control(job, "POST", "/replay");
}

async function cutOver(job: Job) {
  const message = `Stop all writes to the source first. “${job.name}” will then take its last changes and end, and its containers will become writable. This cannot be undone.`;
  if (!(await confirm({ title: "Cut over?", message, action: "Cut over" }))) return;
  await control(job, "POST", "/cutover");
  await refreshCatalog();
}

async function remove(job: Job) {
  const message = `“${job.name}” will stop and forget its place. What it has written stays${job.kind === "link" ? ", read-only" : ""}.`;
  if (await confirm({ title: "Delete the job?", message, action: "Delete" }))
    await control(job, "DELETE");
}

registerAction("page", { order: 20, label: "Jobs", icon: IconListCheck, run: showJobs });

Object.values(FORMS).forEach((form, index) => {
  const action = { icon: form.icon, writes: true };
  const description =
    form === FORMS.link ? "Follow a Cosmos DB account or a MongoDB cluster." : undefined;
  registerAction("new", {
    ...action,
    order: 230 + index,
    label: form.noun,
    description,
    run: ({ container }) => openForm({ form, source: container }),
  });
  if (!form.hasSource) return;
  registerAction("container", {
    ...action,
    order: 320 + index,
    submenu: "New job",
    label: `${form.noun}…`,
    run: (source) => openForm({ form, source }),
  });
});

for (const action of [
  {
    order: 10,
    label: "Edit",
    icon: IconPencil,
    when: (job: Job) => formFor(job)?.fields.some(({ isFixed }) => !isFixed) ?? false,
    run: (job: Job) => openForm({ form: formFor(job) as JobForm, job }),
  },
  {
    order: 20,
    label: "Run now",
    icon: IconPlayerPlay,
    when: ({ kind, definition }: Job) => kind === "flow" && definition.run !== "continuous",
    run: (job: Job) => control(job, "POST", "/run"),
  },
  {
    order: 30,
    label: "Pause",
    icon: IconPlayerPause,
    when: ({ state }: Job) => state !== "paused",
    run: (job: Job) => control(job, "POST", "/pause"),
  },
  {
    order: 30,
    label: "Resume",
    icon: IconPlayerPlay,
    when: ({ state }: Job) => state === "paused",
    run: (job: Job) => control(job, "POST", "/resume"),
  },
  {
    order: 40,
    label: "Retry now",
    icon: IconPlayerPlay,
    when: ({ state }: Job) => state === "retrying",
    run: (job: Job) => control(job, "POST", "/resume"),
  },
  {
    order: 50,
    label: "Replay…",
    icon: IconHistory,
    when: ({ kind, definition }: Job) => kind !== "flow" || definition.run === "continuous",
    run: replay,
  },
  {
    order: 60,
    label: "Cut over…",
    icon: IconLinkOff,
    when: ({ kind }: Job) => kind === "link",
    run: cutOver,
  },
  {
    order: 900,
    label: "Delete…",
    icon: IconTrash,
    isDestructive: true,
    when: ({ kind }: Job) => kind !== "view",
    run: remove,
  },
]) {
  registerAction("job", { ...action, writes: true });
}
