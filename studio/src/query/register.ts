import { IconBraces, IconSql, IconTerminal2 } from "@tabler/icons-react";
import { registerAction } from "../frame/actions";
import { kqlName, sqlName } from "./languages/names";
import { type Language, languageNames } from "./query";
import { openBlankQuery, openQuery } from "./tab";

const languages = [
  { language: "sql", icon: IconSql, description: "Join and aggregate the analytical store." },
  {
    language: "kql",
    icon: IconTerminal2,
    description: "Explore events over time, and chart them.",
  },
  { language: "nosql", icon: IconBraces, description: "Find documents, as an application would." },
] as const;

/** A query that shows some rows of a table. */
function glimpse(language: Language, name: string, schema = "dbo"): string {
  if (language === "nosql") return "SELECT * FROM c";
  if (language === "kql") return `${kqlName(name)}\n| take 100`;
  return `SELECT TOP 100 *\nFROM ${schema === "dbo" ? "" : `${sqlName(schema)}.`}${sqlName(name)}`;
}

for (const [order, { language, icon, description }] of languages.entries()) {
  const label = `${languageNames[language]} query`;
  registerAction("new", {
    label,
    icon,
    order,
    description,
    run: ({ database, container }) => openBlankQuery(language, database, container?.name),
  });
  registerAction("database", {
    label: `New ${label}`,
    icon,
    order,
    when: ({ kind }) => language === "sql" || kind === "documents",
    run: (database) => openBlankQuery(language, database),
  });
  registerAction("container", {
    label: `New ${label}`,
    icon,
    order: 100 + order,
    when: ({ analyticalStore }) => language === "nosql" || analyticalStore,
    run: ({ database, name }) =>
      openQuery({
        language,
        database,
        container: name,
        text: glimpse(language, name),
        shouldRun: true,
      }),
  });
}

registerAction("table", {
  label: "Show 100 rows",
  icon: IconTerminal2,
  order: 0,
  run: ({ database, name, kind, schema }) => {
    const language = kind.startsWith("kql") ? "kql" : "sql";
    openQuery({ language, database, text: glimpse(language, name, schema), shouldRun: true }, name);
  },
});
