import { Autocomplete, type AutocompleteProps, Select, type SelectProps } from "@mantine/core";
import { type Container, type ContainerName, useCatalog } from "../api/catalog";

/** Takes the name of a database, which need not exist yet. */
export function DatabaseField(props: AutocompleteProps & { value: string }) {
  const names = useCatalog()
    .data?.filter(({ kind }) => kind === "documents")
    .map(({ name }) => name);
  return (
    <Autocomplete
      label="Database"
      placeholder="Choose one, or name a new one"
      data={names}
      openOnFocus={false}
      required
      {...props}
    />
  );
}

interface SourceProps extends Omit<SelectProps, "value" | "onChange"> {
  value?: ContainerName;
  onChange: (container: Container) => void;
}

/** Takes a container that exists. */
export function SourceField({ value, onChange, ...rest }: SourceProps) {
  const containers = useCatalog().data?.flatMap((database) => database.containers) ?? [];
  const pathOf = ({ database, name }: ContainerName) => `${database}/${name}`;
  return (
    <Select
      label="Source container"
      placeholder="Choose a container"
      nothingFoundMessage="There is no such container"
      searchable
      allowDeselect={false}
      openOnFocus={false}
      data={containers.map(pathOf)}
      value={value ? pathOf(value) : null}
      onChange={(path) => onChange(containers.find((each) => pathOf(each) === path) as Container)}
      {...rest}
    />
  );
}
