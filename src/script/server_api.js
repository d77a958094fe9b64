// What stored procedures and triggers find in their global scope. It is a convenience, not a guard:
// the host checks all that it is given. script.cc calls __prepare, __entry and __finish in turn.
globalThis.__prepare = (role, operation, requestText, responseText, selfLink, nameLink, limit) => {
  const { __host: host, __abort: abort } = globalThis;
  const { parse, stringify } = JSON;
  const settled = Promise.resolve();
  const later = settled.then.bind(settled);

  const ErrorCodes = Object.freeze({
    BadRequest: 400,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    PreconditionFailed: 412,
    RequestEntityTooLarge: 413,
    RetryWith: 449,
    InternalServerError: 500,
  });

  // The first four are acted on, and the fifth by withId. The rest change no result.
  const OPTIONS = (
    "etag ifNoneMatch continuation pageSize disableAutomaticIdGeneration indexAction " +
    "enableScan enableLowPrecisionOrderBy"
  ).split(" ");

  // Scripts written for Cosmos say new Error(number, message).
  const construct = (target, values, made = target) =>
    typeof values[0] === "number" && typeof values[1] === "string"
      ? Object.assign(Reflect.construct(target, [values[1]], made), { number: values[0] })
      : Reflect.construct(target, values, made);
  const NumberedError = new Proxy(Error, {
    construct,
    apply: (target, _self, values) => construct(target, values),
  });

  function refuse(message, number = ErrorCodes.BadRequest) {
    throw new NumberedError(number, message);
  }

  // A request or a response. A script may change the body in place, as well as set it.
  function makeMessage(text, isWritable) {
    let body = text ? parse(text) : undefined;
    const original = isWritable ? stringify(body) : undefined;
    const setBody = (value) => {
      if (!isWritable) refuse("only a pre-trigger can set the request", ErrorCodes.Forbidden);
      const size = (typeof value === "string" ? value : stringify(value))?.length;
      if (size > limit) refuse("the body would be too large", ErrorCodes.RequestEntityTooLarge);
      body = value;
    };
    const noHeaders = () => refuse("getValue and setValue are not supported");
    return {
      methods: {
        getBody: () => body,
        setBody,
        appendBody: (more) => setBody(body === undefined || body === null ? more : body + more),
        getValue: noHeaders,
        setValue: noHeaders,
      },
      // A pre-trigger may give the document as text.
      result() {
        const now = role === "pre" && typeof body === "string" ? body : stringify(body);
        return now === original ? "unchanged" : now;
      },
    };
  }

  // The operation is done at once, and its callback runs when the script next has nothing to do.
  // Gives false, having done nothing, if it is time to wind up.
  function perform(name, link, body, given, callback) {
    const options = typeof given === "function" ? {} : (given ?? {});
    const done = typeof given === "function" ? given : callback;
    if (typeof link !== "string") refuse("the link must be a string");
    if (typeof options !== "object") refuse("the options must be an object");
    if (done && typeof done !== "function") refuse("the callback must be a function");
    const unknown = Object.keys(options).find((key) => !OPTIONS.includes(key));
    if (unknown) refuse(`the option ${unknown} is not supported`);
    const { etag, ifNoneMatch, continuation, pageSize } = options;
    const texts = [body, etag, ifNoneMatch, continuation, pageSize].map((each) => each || "");
    const reply = host(name, link, ...texts);
    if (!reply) return false;
    const { status, message, body: result, continuation: next } = parse(reply);
    const error = message && Object.assign(new NumberedError(status, message), { body: message });
    if (!done && !error) return true;
    later(() => {
      try {
        if (!done) throw error;
        if (error) done(error);
        else done(undefined, result, { continuation: next, notModified: status === 304 });
      } catch (exception) {
        abort(exception);
      }
    });
    return true;
  }

  const textOf = (document) => (typeof document === "string" ? document : stringify(document));

  function withId(document, options) {
    const value = typeof document === "string" ? parse(document) : document;
    if (!value || value.id || options?.disableAutomaticIdGeneration) return textOf(document);
    const digit = () => Math.floor(Math.random() * 16).toString(16);
    return stringify({ ...value, id: "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, digit) });
  }

  const request = makeMessage(requestText, role === "pre");
  const response = makeMessage(responseText, true);
  request.methods.getOperationType = () => operation;

  const collection = {
    request: request.methods,
    response: role === "pre" ? undefined : response.methods,
    getSelfLink: () => selfLink,
    getAltLink: () => nameLink,
    createDocument: (link, document, options, done) =>
      perform("Create", link, withId(document, options), options, done),
    upsertDocument: (link, document, options, done) =>
      perform("Upsert", link, withId(document, options), options, done),
    replaceDocument: (link, document, options, done) =>
      perform("Replace", link, textOf(document), options, done),
    deleteDocument: (link, options, done) => perform("Delete", link, "", options, done),
    readDocument: (link, options, done) => perform("Read", link, "", options, done),
    readDocuments: (link, options, done) => perform("List", link, "", options, done),
    queryDocuments: (link, query, options, done) =>
      perform(
        "Query",
        link,
        stringify(typeof query === "string" ? { query } : query),
        options,
        done,
      ),
  };
  const missing =
    "chain filter map pluck flatten unwind sortBy sortByDescending value readAttachments " +
    "queryAttachments readAttachment createAttachment upsertAttachment replaceAttachment " +
    "deleteAttachment";
  for (const name of missing.split(" ")) {
    collection[name] = () => refuse(`the collection's method ${name} is not supported`);
  }

  const context = {
    getCollection: () => collection,
    getRequest: () => collection.request,
    getResponse: () => collection.response ?? refuse("a pre-trigger has no response"),
    abort,
  };
  const shown = (value) =>
    typeof value === "object" && !(value instanceof Error) ? stringify(value) : String(value);

  let isWaiting = false; // An async script that stops half-way must not commit.

  Object.assign(globalThis, {
    Error: NumberedError,
    ErrorCodes,
    getContext: () => context,
    __: collection,
    console: { log: (...values) => void host("log", values.map(shown).join(" ")) },
    __entry: (main) => () => {
      if (typeof main !== "function") refuse("the script's body is not a function");
      const outcome = main(...(role === "procedure" ? (request.methods.getBody() ?? []) : []));
      if (!(outcome instanceof Promise)) return;
      isWaiting = true;
      outcome.then(() => {
        isWaiting = false;
      }, abort);
    },
    __finish() {
      if (isWaiting) refuse("the script awaits a promise that nothing will settle");
      return (role === "pre" ? request : response).result();
    },
  });
};
