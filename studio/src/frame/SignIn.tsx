import {
  Button,
  Center,
  Code,
  Group,
  Paper,
  PasswordInput,
  Stack,
  Text,
  Title,
} from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { request } from "../api/client";
import { type Session, useSession } from "../api/session";
import { ErrorNote, messageOf } from "../ui/states";

async function signIn(proof: { code: string } | { key: string }): Promise<void> {
  const session = await request<Session>("/studio/session", { body: proof });
  useSession.setState({ ...session, notice: undefined });
}

/** Redeems the single-use code of a link that the server printed, if the address has one. */
export async function signInFromLink(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", location.pathname);
  await signIn({ code }).catch((error) => useSession.setState({ notice: messageOf(error) }));
}

export function SignIn() {
  const notice = useSession((session) => session.notice);
  const [text, setText] = useState("");
  const submit = useMutation({
    mutationFn: () => signIn({ key: text.match(/AccountKey=([^;]+)/)?.[1] ?? text.trim() }),
  });
  return (
    <Center component="main" h="100dvh" bg="var(--surface-chrome)">
      <Paper withBorder shadow="sm" p={32} w={420} maw="92vw">
        <form
          onSubmit={(event) => {
            event.preventDefault();
            submit.mutate();
          }}
        >
          <Stack>
            <Group gap="sm">
              <img src="/studio/logo.svg" alt="" width={32} height={32} />
              <Title order={1}>Parallax Studio</Title>
            </Group>
            <Text c="dimmed">
              Open the link that <Code style={{ whiteSpace: "nowrap" }}>parallax serve</Code> or{" "}
              <Code style={{ whiteSpace: "nowrap" }}>parallax studio</Code> prints, or sign in with
              a key. The key is not kept in the browser.
            </Text>
            <PasswordInput
              label="Key or connection string"
              size="sm"
              autoFocus
              autoComplete="off"
              value={text}
              onChange={(event) => setText(event.currentTarget.value)}
            />
            <ErrorNote error={submit.isIdle ? notice : submit.error} />
            <Button type="submit" size="sm" loading={submit.isPending} disabled={!text.trim()}>
              Sign in
            </Button>
          </Stack>
        </form>
      </Paper>
    </Center>
  );
}
