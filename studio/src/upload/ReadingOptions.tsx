import { Checkbox, NativeSelect, NumberInput, SimpleGrid, TagsInput } from "@mantine/core";
import type { ImportOptions } from "./importFile";

/** As the form holds them: each of `types` is COLUMN=TYPE. */
export type Reading = Omit<ImportOptions, "database" | "container" | "overwrite" | "types"> & {
  types?: string[];
};

export function optionsOf({ types = [], ...rest }: Reading) {
  const pairs = types.map((setting) => {
    const [, column, type] = setting.match(/^(.*)=(.*)$/) ?? [];
    if (type === undefined)
      throw new Error(`Write “${setting}” as COLUMN=text, number or boolean.`);
    return [column, type.trim().toLowerCase()];
  });
  return { ...rest, types: Object.fromEntries(pairs) };
}

/** Each shows its flag, since that is how the importer's messages name it. */
export function ReadingOptions({
  reading,
  change,
}: {
  reading: Reading;
  change: (change: Reading) => void;
}) {
  const choice = (name: "format" | "separator" | "decimal", label: string, words: string[]) => (
    <NativeSelect
      label={label}
      description={`--${name}`}
      data={[{ value: "", label: "Automatic" }, ...words]}
      value={reading[name] ?? ""}
      onChange={(event) => change({ [name]: event.currentTarget.value || undefined })}
    />
  );
  const flag = (
    name: "padRows" | "keepApostrophes" | "nanAsNull",
    label: string,
    description: string,
  ) => (
    <Checkbox
      label={label}
      description={description}
      checked={reading[name] ?? false}
      onChange={(event) => change({ [name]: event.currentTarget.checked })}
    />
  );
  return (
    <>
      <SimpleGrid cols={4} spacing="xs">
        {choice("format", "Format", ["json", "csv", "parquet"])}
        {choice("separator", "Separator", ["comma", "semicolon", "tab", "pipe"])}
        {choice("decimal", "Decimal mark", ["point", "comma"])}
        <NumberInput
          label="Header line"
          description="--header-line"
          placeholder="Automatic"
          min={1}
          allowDecimal={false}
          value={reading.headerLine ?? ""}
          onChange={(line) => change({ headerLine: line === "" ? undefined : Number(line) })}
        />
      </SimpleGrid>
      <SimpleGrid cols={2} spacing="xs">
        <TagsInput
          label="Column names"
          description="--columns"
          placeholder="If there is no header"
          value={reading.columns ?? []}
          onChange={(columns) => change({ columns })}
        />
        <TagsInput
          label="Column types"
          description="--type"
          placeholder="zip=text"
          value={reading.types ?? []}
          onChange={(types) => change({ types })}
        />
        {flag("padRows", "Fill short rows with nulls", "--pad-rows")}
        {flag("keepApostrophes", "Keep the apostrophe before a formula", "--keep-apostrophes")}
        {flag("nanAsNull", "Read NaN as null", "--nan-as-null")}
      </SimpleGrid>
    </>
  );
}
