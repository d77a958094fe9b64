import { useHotkeys, useWindowEvent } from "@mantine/hooks";
import { memo, Suspense, useMemo, useState } from "react";
import { useSession } from "../api/session";
import { Explorer } from "../explorer/Explorer";
import { Home } from "../home/Home";
import { Split } from "../ui/Split";
import { ErrorBoundary, Loading } from "../ui/states";
import classes from "./frame.module.css";
import { Header } from "./Header";
import { closeActiveTab, stepTab, TabStrip } from "./TabStrip";
import { changeTab, type Tab, type TabProps, tabKinds, useTabs } from "./tabs";

const Panel = memo(({ tab, isActive }: { tab: Tab; isActive: boolean }) => {
  const { id, kind, title, state } = tab;
  const setters = useMemo(
    (): Pick<TabProps<object>, "setState" | "describe"> => ({
      setState: (change) => changeTab(id, (old) => ({ state: { ...old.state, ...change } })),
      describe: (change) => changeTab(id, () => change),
    }),
    [id],
  );
  // A tab that a reload brought back costs nothing until it is shown.
  const [wasShown, setWasShown] = useState(isActive);
  if (isActive && !wasShown) setWasShown(true);
  const View = tabKinds.get(kind)?.View;
  if (!wasShown || !View) return null;
  return (
    <div className={classes.panel} role="tabpanel" aria-label={title} hidden={!isActive}>
      <ErrorBoundary>
        <Suspense fallback={<Loading />}>
          <View id={id} state={state} isActive={isActive} {...setters} />
        </Suspense>
      </ErrorBoundary>
    </div>
  );
});

// On a Mac, Alt changes which letter a key types.
const BY_POSITION = { usePhysicalKeys: true };

function focusFirst(selector: string) {
  document.querySelector<HTMLElement>(selector)?.focus();
}

export function Frame() {
  const { tabs, active } = useTabs();
  useHotkeys(
    [
      ["alt+shift+E", () => focusFirst('[role=treeitem][tabindex="0"]'), BY_POSITION],
      [
        "alt+shift+T",
        () => focusFirst('[aria-label="Open tabs"] [aria-selected=true]'),
        BY_POSITION,
      ],
      ["alt+shift+W", closeActiveTab, BY_POSITION],
      ["alt+PageDown", () => stepTab(1)],
      ["alt+PageUp", () => stepTab(-1)],
    ],
    [],
    true,
  );
  useWindowEvent("beforeunload", (event) => {
    if (useSession.getState().token && tabs.some((tab) => tab.isDirty)) event.preventDefault();
  });
  return (
    <div className={classes.frame}>
      <Header />
      <Split name="explorer" label="Width of the explorer" initial={272} least={180}>
        <Explorer />
        <main className={classes.work}>
          <TabStrip />
          {active === null && (
            <div className={classes.panel} role="tabpanel" aria-label="Home">
              <Home />
            </div>
          )}
          {tabs.map((tab) => (
            <Panel key={tab.id} tab={tab} isActive={tab.id === active} />
          ))}
        </main>
      </Split>
    </div>
  );
}
