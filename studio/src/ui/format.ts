const counts = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact" });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const formatCount = (count: number): string => counts.format(count);
export const formatCompact = (count: number): string => compact.format(count);

/** Such as "1 row" or "1,200 rows". */
export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${rough.format(bytes / 1000 ** power)} ${units[power]}`;
}

export function formatDuration(milliseconds: number): string {
  const units = [
    ["d", 864e5],
    ["h", 36e5],
    ["min", 6e4],
    ["s", 1e3],
  ] as const;
  const [unit, length] = units.find(([, length]) => milliseconds >= length) ?? ["ms", 1];
  return `${rough.format(milliseconds / length)} ${unit}`;
}

/** In the browser's time zone, as 2030-01-31 14:05:09. */
export function formatTime(time: number | string): string {
  return new Date(time).toLocaleString("sv");
}
