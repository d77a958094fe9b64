import type { ContainerName } from "../api/catalog";
import { openDialog } from "../ui/dialogs";
import { Upload } from "./Upload";

export function openUpload(target: Partial<ContainerName>): void {
  openDialog("Upload files", (close) => <Upload target={target} close={close} />, {
    size: 600,
    closeOnEscape: false,
  });
}
