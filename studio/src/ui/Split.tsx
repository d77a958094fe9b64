import { useLocalStorage } from "@mantine/hooks";
import { type KeyboardEvent, type PointerEvent, type ReactNode, useRef } from "react";
import classes from "./split.module.css";

interface SplitProps {
  /** The size is remembered under this name. */
  name: string;
  label: string;
  /** Of the first pane, in pixels. */
  initial: number;
  /** Of either pane. */
  least?: number;
  isStacked?: boolean;
  children: [ReactNode, ReactNode];
}

const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -24,
  ArrowUp: -24,
  ArrowRight: 24,
  ArrowDown: 24,
};

/** Two panes, with a divider that can be dragged or moved by the arrow keys. */
export function Split({ name, label, initial, least = 100, isStacked, children }: SplitProps) {
  const whole = useRef<HTMLDivElement>(null);
  const [size, setSize] = useLocalStorage({
    key: `parallax.split.${name}`,
    defaultValue: initial,
    getInitialValueInEffect: false,
  });
  function resize(to: (box: DOMRect) => number) {
    const box = whole.current?.getBoundingClientRect();
    if (!box) return;
    const most = (isStacked ? box.height : box.width) - least;
    setSize(Math.round(Math.max(least, Math.min(to(box), most))));
  }
  function onPointerMove(event: PointerEvent) {
    if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
    resize((box) => (isStacked ? event.clientY - box.top : event.clientX - box.left));
  }
  function onKeyDown(event: KeyboardEvent) {
    const step = KEY_STEPS[event.key];
    if (step) resize(() => size + step);
  }
  return (
    <div ref={whole} className={classes.split} data-stacked={isStacked || undefined}>
      <div className={classes.pane} style={{ flex: `0 1 ${size}px` }}>
        {children[0]}
      </div>
      {/* biome-ignore lint/a11y/useSemanticElements: a rule cannot have the handle that is dragged. */}
      <div
        className={classes.divider}
        role="separator"
        aria-label={label}
        aria-orientation={isStacked ? "horizontal" : "vertical"}
        aria-valuenow={size}
        tabIndex={0}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={onPointerMove}
        onKeyDown={onKeyDown}
      />
      <div className={classes.pane} style={{ flex: `1 0 ${least}px` }}>
        {children[1]}
      </div>
    </div>
  );
}
