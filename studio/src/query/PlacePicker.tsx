import { SegmentedControl, Select } from "@mantine/core";
import { IconDatabase, IconTable } from "@tabler/icons-react";
import { useCatalog } from "../api/catalog";
import { type Language, languageNames, type Query } from "./query";

const languages = Object.entries(languageNames).map(([value, label]) => ({ value, label }));

/** The language of a query, and what it runs on. */
export function PlacePicker(props: { query: Query; change: (change: Partial<Query>) => void }) {
  const { query, change } = props;
  const all = useCatalog().data ?? [];
  const databases = all.filter(({ kind }) => query.language === "sql" || kind === "documents");
  const containersOf = (database: string | null) =>
    all.find(({ name }) => name === database)?.containers.map(({ name }) => name) ?? [];
  const common = { w: 180, searchable: true, allowDeselect: false, nothingFoundMessage: "None" };
  return (
    <>
      <SegmentedControl
        aria-label="Language"
        flex="none"
        data={languages}
        value={query.language}
        onChange={(language) =>
          change({
            language: language as Language,
            container: query.container ?? containersOf(query.database)[0],
          })
        }
      />
      <Select
        {...common}
        aria-label="Database"
        placeholder="Database"
        leftSection={<IconDatabase size={14} />}
        data={databases.map(({ name }) => name)}
        value={query.database || null}
        onChange={(name) => change({ database: name ?? "", container: containersOf(name)[0] })}
      />
      {query.language === "nosql" && (
        <Select
          {...common}
          aria-label="Container"
          placeholder="Container"
          leftSection={<IconTable size={14} />}
          data={containersOf(query.database)}
          value={query.container ?? null}
          onChange={(name) => change({ container: name ?? undefined })}
        />
      )}
    </>
  );
}
