import { type Json, parseJson, writeJson } from "./json";
import { useSession } from "./session";

/** A refusal by the server. The status is 0 if the server could not be reached. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly body?: unknown,
  ) {
    super(message);
  }
}

export interface Call {
  /** GET by default, or POST if there is a body. */
  method?: string;
  /** Text and blobs are sent as they are, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Escapes each name that is put into a path: route`/dbs/${database}`. */
export function route(parts: TemplateStringsArray, ...names: (string | number)[]): string {
  // A browser takes these for steps up the path, and would send the request to the parent.
  if (names.some((name) => name === "." || name === "..")) {
    throw new Error("A browser cannot address anything that is named “.” or “..”.");
  }
  return String.raw({ raw: parts }, ...names.map(encodeURIComponent));
}

/** Reads the error of any of the server's protocols. */
export function refusal(status: number, text: string): ApiError {
  try {
    const body = JSON.parse(text);
    const message = body.error?.["@message"] ?? body.error?.message ?? body.message;
    if (message) return new ApiError(message, status, body);
  } catch {
    // It came from something in between, such as a proxy.
  }
  return new ApiError(`The server answered with status ${status}.`, status);
}

export const UNREACHABLE = "The server cannot be reached.";

/** Sends a signed-in request. Throws an ApiError for a status of 400 or more. */
export async function send(path: string, call: Call = {}): Promise<Response> {
  const { body, signal } = call;
  const { token } = useSession.getState();
  const isRaw = body === undefined || typeof body === "string" || body instanceof Blob;
  const response = await fetch(path, {
    method: call.method ?? (body === undefined ? "GET" : "POST"),
    headers: { ...(token && { authorization: `Bearer ${token}` }), ...call.headers },
    body: isRaw ? body : writeJson(body),
    cache: "no-store",
    signal,
  }).catch((error) => {
    throw signal?.aborted ? error : new ApiError(UNREACHABLE, 0);
  });
  if (response.status < 400) return response;
  if (response.status === 401 && token && token === useSession.getState().token) {
    useSession.setState({ token: null, notice: "Your session has ended. Sign in again." });
  }
  throw refusal(response.status, await response.text());
}

/** For replies about the server, whose numbers are plain. */
export async function request<Reply>(path: string, call?: Call): Promise<Reply> {
  return (await send(path, call)).json();
}

/** For replies that hold users' data, whose numbers must keep every digit. */
export async function requestExact<Reply = Json>(path: string, call?: Call): Promise<Reply> {
  return parseJson(await (await send(path, call)).text()) as Reply;
}
