/** A random UUID. A page that came by plain HTTP from another machine has no `crypto.randomUUID`. */
export function newId(): string {
  const digit = () => (crypto.getRandomValues(new Uint8Array(1))[0] ?? 0) % 16;
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (place) =>
    (place === "x" ? digit() : 8 + (digit() % 4)).toString(16),
  );
}
