import { StreamLanguage, type StringStream } from "@codemirror/language";

interface Grammar {
  /** Tried in order at the start of each token. A tag may depend on the token and what is around it. */
  tokens: [RegExp, string | ((token: string, stream: StringStream) => string | null)][];
  /** What may run over several lines. */
  block: { open: string; close: string; tag: string };
  lineComment?: string;
}

/** Colours a language that needs no more than its tokens. */
export function simpleLanguage({ tokens, block, lineComment }: Grammar) {
  return StreamLanguage.define({
    startState: () => ({ isInBlock: false }),
    languageData: lineComment ? { commentTokens: { line: lineComment } } : {},
    token(stream, state) {
      if (state.isInBlock || stream.match(block.open)) {
        state.isInBlock = !(stream.skipTo(block.close) && stream.match(block.close));
        if (state.isInBlock) stream.skipToEnd();
        return block.tag;
      }
      for (const [pattern, tag] of tokens) {
        if (!stream.match(pattern)) continue;
        return typeof tag === "string" ? tag : tag(stream.current(), stream);
      }
      stream.next();
      return null;
    },
  });
}
