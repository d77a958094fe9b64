import "@fontsource-variable/inter";
import "@fontsource-variable/jetbrains-mono";
import "@mantine/core/styles.css";
import "@mantine/notifications/styles.css";
import "./ui/theme.css";

import { MantineProvider } from "@mantine/core";
import { ModalsProvider } from "@mantine/modals";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { Activity } from "react";
import { createRoot } from "react-dom/client";
import { queryClient } from "./api/cache";
import { useSession } from "./api/session";
import { Frame } from "./frame/Frame";
import { SignIn, signInFromLink } from "./frame/SignIn";
import { cssVariables, styleNonce, theme } from "./ui/theme";

// Each feature's folder adds its tabs and menu items to the frame.
import.meta.glob("./*/register.{ts,tsx}", { eager: true });

function Studio() {
  const isSignedIn = useSession((session) => session.token !== null);
  return (
    <>
      {!isSignedIn && <SignIn />}
      {/* A session may end in the middle of an edit, which is still there after signing in again. */}
      <Activity mode={isSignedIn ? "visible" : "hidden"}>
        <ModalsProvider>
          <Frame />
        </ModalsProvider>
      </Activity>
    </>
  );
}

window.addEventListener("hashchange", signInFromLink);
signInFromLink().then(() =>
  createRoot(document.getElementById("root") as HTMLElement).render(
    <MantineProvider
      theme={theme}
      cssVariablesResolver={cssVariables}
      defaultColorScheme="auto"
      getStyleNonce={() => styleNonce}
    >
      <QueryClientProvider client={queryClient}>
        <Notifications position="bottom-right" limit={3} containerWidth={360} mb={20} />
        <Studio />
      </QueryClientProvider>
    </MantineProvider>,
  ),
);
