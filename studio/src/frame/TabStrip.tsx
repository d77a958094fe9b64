import { IconHome, IconX } from "@tabler/icons-react";
import { type KeyboardEvent, useEffect, useRef } from "react";
import classes from "./frame.module.css";
import { closeTab, type Tab, tabKinds, useTabs } from "./tabs";

const show = (active: string | null) => useTabs.setState({ active });

/** Shows the tab so many places from the active one, going round. Home is the first. */
export function stepTab(places: number): void {
  const { tabs, active } = useTabs.getState();
  const ids = [null, ...tabs.map((tab) => tab.id)];
  show(ids.at((ids.indexOf(active) + places) % ids.length) ?? null);
}

export function closeActiveTab(): void {
  const { tabs, active } = useTabs.getState();
  const tab = tabs.find(({ id }) => id === active);
  if (tab) closeTab(tab);
}

function onKeyDown(event: KeyboardEvent) {
  if (event.key === "ArrowRight") stepTab(1);
  else if (event.key === "ArrowLeft") stepTab(-1);
  else if (event.key === "Home") show(null);
  else if (event.key === "End") show(useTabs.getState().tabs.at(-1)?.id ?? null);
  else if (event.key === "Delete") closeActiveTab();
  else return;
  event.preventDefault();
}

/** With no tab, it is the home page's. */
function Handle({ tab, isActive }: { tab?: Tab; isActive: boolean }) {
  const TabIcon = (tab && tabKinds.get(tab.kind)?.icon) ?? IconHome;
  return (
    <div className={classes.tab} data-active={isActive || undefined} role="presentation">
      <button
        type="button"
        role="tab"
        aria-selected={isActive}
        tabIndex={isActive ? 0 : -1}
        title={tab?.title}
        onClick={() => show(tab?.id ?? null)}
        onAuxClick={(event) => tab && event.button === 1 && closeTab(tab)}
      >
        <TabIcon size={15} />
        <span>{tab?.title ?? "Home"}</span>
      </button>
      {tab && (
        <button
          type="button"
          className={classes.close}
          data-dirty={tab.isDirty || undefined}
          aria-label={`Close ${tab.title}`}
          tabIndex={-1}
          onClick={() => closeTab(tab)}
        >
          <IconX size={13} />
        </button>
      )}
    </div>
  );
}

export function TabStrip() {
  const { tabs, active } = useTabs();
  const strip = useRef<HTMLDivElement>(null);
  const hasFocus = useRef(false);
  const shown = useRef(active);
  useEffect(() => {
    const handle = strip.current?.querySelector<HTMLElement>("[aria-selected=true]");
    handle?.parentElement?.scrollIntoView({ inline: "nearest", block: "nearest" });
    // The tab that had the focus may have been closed or hidden.
    const focused = document.activeElement;
    const isLost = focused === document.body || focused?.closest("[role=tabpanel][hidden]");
    if (hasFocus.current || (isLost && shown.current !== active)) handle?.focus();
    shown.current = active;
    hasFocus.current = false;
  }, [active]);
  return (
    <div
      ref={strip}
      className={classes.strip}
      role="tablist"
      aria-label="Open tabs"
      onKeyDown={(event) => {
        onKeyDown(event);
        hasFocus.current = event.defaultPrevented;
      }}
    >
      <Handle isActive={active === null} />
      {tabs.map((tab) => (
        <Handle key={tab.id} tab={tab} isActive={tab.id === active} />
      ))}
    </div>
  );
}
