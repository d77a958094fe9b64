import { useDebouncedCallback } from "@mantine/hooks";
import { useState } from "react";
import { notifyError } from "./dialogs";

/** Goes through the copy command, which plain HTTP from another machine has too. False if it failed. */
export function copyText(text: string): boolean {
  function fill(event: ClipboardEvent) {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
    event.stopPropagation();
  }
  document.addEventListener("copy", fill, true);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill, true);
  if (!isCopied) notifyError("The browser would not copy that.");
  return isCopied;
}

/** `copied` is true for a moment after a copy. */
export function useClipboard() {
  const [copied, setCopied] = useState(false);
  const reset = useDebouncedCallback(() => setCopied(false), 2000);
  function copy(text: string) {
    setCopied(copyText(text));
    reset();
  }
  return { copied, copy };
}
