// An invented shop and its warehouses' sensors. Times end at the present, so `ago(1d)` finds rows.
import { create } from "zustand";
import { queryClient } from "../api/cache";
import { catalogQuery, type Database, findContainer, refreshCatalog } from "../api/catalog";
import { route, send } from "../api/client";
import { notifyError } from "../ui/dialogs";

export const SAMPLE = "sample";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const CUSTOMERS = 200;
const CITIES = [
  ["Lisbon", "PT"],
  ["Berlin", "DE"],
  ["Osaka", "JP"],
  ["Toronto", "CA"],
  ["Nairobi", "KE"],
  ["São Paulo", "BR"],
] as const;
const PRODUCTS = [
  ["kettle", "kitchen", 39],
  ["teapot", "kitchen", 24.5],
  ["lamp", "home", 58],
  ["blanket", "home", 72.25],
  ["notebook", "office", 6.5],
  ["pen", "office", 3.75],
  ["trowel", "garden", 14],
  ["hose", "garden", 31.5],
] as const;
const STATUSES = ["delivered", "delivered", "delivered", "shipped", "placed", "cancelled"];

const below = (limit: number) => Math.floor(Math.random() * limit);
const pick = <Choice>(choices: readonly Choice[]) => choices[below(choices.length)] as Choice;
const numbered = (prefix: string, number: number) =>
  `${prefix}-${String(number + 1).padStart(4, "0")}`;
const many = <Made>(length: number, make: (index: number) => Made) =>
  Array.from({ length }, (_, index) => make(index));
const cityOf = (index: number) => CITIES[index % CITIES.length] as (typeof CITIES)[number];

function customer(index: number) {
  const [city, country] = cityOf(index);
  // One postcode in twenty is text, so that the schema has a conflict to show.
  const postcode = index % 20 === 19 ? `A${100 + below(900)}` : 10000 + below(90000);
  return {
    id: numbered("customer", index),
    tier: pick(["basic", "basic", "silver", "gold"]),
    address: { city, country, postcode },
  };
}

function order(index: number, time: number) {
  const lines = many(1 + below(3), () => {
    const [product, category, price] = pick(PRODUCTS);
    return { product, category, price, quantity: 1 + below(3) };
  });
  const buyer = below(CUSTOMERS);
  return {
    id: numbered("order", index),
    customerId: numbered("customer", buyer),
    placedAt: new Date(time).toISOString(),
    status: pick(STATUSES),
    country: cityOf(buyer)[1],
    total: lines.reduce((total, { price, quantity }) => total + price * quantity, 0),
    lines,
  };
}

function readings(time: number) {
  return CITIES.map(([site], index) => {
    const warmth = Math.sin(2 * Math.PI * (time / DAY + index / 9));
    const deviceId = numbered("sensor", index);
    return {
      id: `${deviceId}-${time}`,
      deviceId,
      site,
      at: new Date(time).toISOString(),
      temperature: Math.round(10 * (14 + 2 * index + 4 * warmth + Math.random())) / 10,
      humidity: Math.round(55 - 12 * warmth + 4 * Math.random()),
    };
  });
}

function write(container: string, partitionKey: string, documents: object[]) {
  const body = documents.map((document) => JSON.stringify(document)).join("\n");
  return send(route`/api/import/${SAMPLE}/${container}?partitionKey=${partitionKey}`, { body });
}

export async function loadSample(): Promise<void> {
  const now = Date.now();
  const orders = 3000;
  await write("customers", "/id", many(CUSTOMERS, customer));
  await write(
    "orders",
    "/customerId",
    many(orders, (index) =>
      order(index, now - Math.round(30 * DAY * (1 - (index + Math.random()) / orders) ** 1.3)),
    ),
  );
  await write(
    "telemetry",
    "/deviceId",
    many(576, (step) => readings(now - (575 - step) * 5 * MINUTE)).flat(),
  );
  await refreshCatalog();
}

/** Whether this page is writing a reading for each sensor, each second. */
export const useStream = create<{ timer?: number }>(() => ({}));

export function setStreaming(isOn: boolean): void {
  clearInterval(useStream.getState().timer);
  const tick = () => {
    // A write would make the container again, after the user has deleted it.
    const databases = queryClient.getQueryData<Database[]>(catalogQuery.queryKey);
    if (!findContainer(databases, { database: SAMPLE, name: "telemetry" }))
      return setStreaming(false);
    write("telemetry", "/deviceId", readings(Date.now())).catch((error) => {
      setStreaming(false);
      notifyError(error);
    });
  };
  useStream.setState({ timer: isOn ? setInterval(tick, 1000) : undefined });
}
