import { TextInput, type TextInputProps } from "@mantine/core";
import { useState } from "react";
import { isWord } from "../query/languages/names";

interface NameInputProps extends TextInputProps {
  name: string;
  /** Names that it may not be given. */
  taken: string[];
  rename: (name: string) => void;
}

/** Passes on only those names that a script can use. */
export function NameInput({ name, taken, rename, ...rest }: NameInputProps) {
  const [typed, setTyped] = useState<string>();
  const faultOf = (wanted: string) =>
    wanted !== name &&
    ((!isWord(wanted) && "Use letters, digits and _, starting with a letter") ||
      (taken.includes(wanted) && "Another has this name"));
  function type(wanted: string) {
    setTyped(wanted);
    if (!faultOf(wanted)) rename(wanted);
  }
  return (
    <TextInput
      {...rest}
      value={typed ?? name}
      error={faultOf(typed ?? name)}
      onChange={(event) => type(event.currentTarget.value)}
      onBlur={() => setTyped(undefined)}
    />
  );
}
