import { Button, Group, PasswordInput, Select, Stack, Text, TextInput } from "@mantine/core";
import { IconPlus, IconX } from "@tabler/icons-react";
import { IconButton } from "../ui/controls";
import { freeName } from "./flow";
import classes from "./flow.module.css";
import { NameInput } from "./NameInput";

/** As a job's definition has it. */
export type LinkedService = {
  name: string;
  properties: { type: string; typeProperties: Record<string, string> };
};

interface Setting {
  label: string;
  isSecret?: boolean;
}

const database = { label: "Database" };
const kinds: Record<string, { label: string; settings: Record<string, Setting> }> = {
  PostgreSql: {
    label: "PostgreSQL",
    settings: {
      server: { label: "Server" },
      port: { label: "Port" },
      database,
      username: { label: "User" },
      password: { label: "Password", isSecret: true },
      sslMode: { label: "SSL mode" },
    },
  },
  Files: {
    label: "Files",
    settings: { location: { label: "Folder or URI" }, secret: { label: "Secret", isSecret: true } },
  },
  CosmosDb: { label: "Containers", settings: { database } },
  AzureDataExplorer: { label: "KQL tables", settings: { database } },
};

function ServiceForm(props: {
  service: LinkedService;
  taken: string[];
  /** With nothing, it is removed. */
  change: (...replacement: LinkedService[]) => void;
}) {
  const { service, change } = props;
  const { name, properties } = service;
  function set(setting: string, value: string) {
    const { [setting]: _, ...others } = properties.typeProperties;
    const typeProperties = value ? { ...others, [setting]: value } : others;
    change({ name, properties: { ...properties, typeProperties } });
  }
  return (
    <section className={classes.service} aria-label={`Linked service ${name}`}>
      <NameInput
        label="Name"
        name={name}
        taken={props.taken}
        rename={(next) => change({ ...service, name: next })}
      />
      <Select
        label="Kind"
        data={Object.entries(kinds).map(([value, { label }]) => ({ value, label }))}
        allowDeselect={false}
        value={properties.type}
        onChange={(type) => change({ name, properties: { type: type ?? "", typeProperties: {} } })}
      />
      <Group justify="flex-end">
        <IconButton label={`Remove ${name}`} icon={IconX} onClick={() => change()} />
      </Group>
      {Object.entries(kinds[properties.type]?.settings ?? {}).map(([id, { label, isSecret }]) => {
        const Input = isSecret ? PasswordInput : TextInput;
        return (
          <Input
            key={id}
            label={label}
            autoComplete={isSecret ? "new-password" : "off"}
            value={properties.typeProperties[id] ?? ""}
            onChange={(event) => set(id, event.currentTarget.value)}
          />
        );
      })}
    </section>
  );
}

export function ServicesPane(props: {
  services: LinkedService[];
  isSaved: boolean;
  change: (services: LinkedService[]) => void;
}) {
  const { services, change } = props;
  const names = services.map(({ name }) => name);
  const properties = { type: "PostgreSql", typeProperties: {} };
  return (
    <Stack className={classes.form} gap="sm">
      <Text c="dimmed">
        A linked service says where a source or a sink is, if not in the flow's own database.{" "}
        {props.isSaved
          ? "Those that were saved are never shown. They are kept, unless you give any here: then these replace them all."
          : "The browser does not keep them, so save the flow before you leave."}
      </Text>
      {services.map((service, i) => (
        <ServiceForm
          // biome-ignore lint/suspicious/noArrayIndexKey: its name changes as it is typed.
          key={i}
          service={service}
          taken={names}
          change={(...replacement) => change(services.toSpliced(i, 1, ...replacement))}
        />
      ))}
      <Button
        variant="default"
        className={classes.adder}
        leftSection={<IconPlus size={14} />}
        onClick={() => change([...services, { name: freeName("service", names), properties }])}
      >
        Add a linked service
      </Button>
    </Stack>
  );
}
