import { IconUpload } from "@tabler/icons-react";
import { registerAction } from "../frame/actions";
import { openUpload } from "./open";

const upload = { label: "Upload files…", icon: IconUpload, writes: true };

registerAction("container", {
  ...upload,
  order: 300,
  when: ({ kind }) => kind === "container",
  run: openUpload,
});
registerAction("database", {
  ...upload,
  order: 110,
  when: ({ kind }) => kind === "documents",
  run: ({ name }) => openUpload({ database: name }),
});
registerAction("new", {
  ...upload,
  order: 110,
  label: "Upload files",
  description: "Load JSON, CSV or Parquet into a container.",
  run: ({ database }) =>
    openUpload({ database: database?.kind === "documents" ? database.name : undefined }),
});
