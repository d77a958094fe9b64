import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import "./syntax.css";

const monospace = "var(--mantine-font-family-monospace)";
const dimmed = "var(--mantine-color-dimmed)";
const border = "1px solid var(--line)";

// Every colour is a variable, so a change of theme needs no new editor.
export const look = [
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.keyword, tags.bool, tags.null], color: "var(--syntax-keyword)" },
      { tag: [tags.standard(tags.name), tags.typeName], color: "var(--syntax-function)" },
      { tag: [tags.function(tags.variableName), tags.propertyName], color: "var(--syntax-name)" },
      { tag: tags.special(tags.name), color: "var(--syntax-name)" },
      { tag: tags.string, color: "var(--syntax-string)" },
      { tag: tags.special(tags.string), color: "inherit" },
      { tag: tags.number, color: "var(--syntax-number)" },
      { tag: tags.comment, color: dimmed, fontStyle: "italic" },
    ]),
  ),
  EditorView.theme({
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": {
      fontFamily: monospace,
      fontSize: "12.5px",
      fontVariantLigatures: "none",
      lineHeight: "20px",
    },
    ".cm-content:focus-visible": { outline: "none" },
    ".cm-cursor": { borderLeftColor: "var(--mantine-color-text)" },
    ".cm-placeholder": { color: dimmed },
    ".cm-gutters": { background: "var(--mantine-color-body)", border: "none", color: dimmed },
    ".cm-lineNumbers .cm-gutterElement": { minWidth: "36px" },
    ".cm-activeLineGutter": { background: "none", color: "var(--mantine-color-text)" },
    ".cm-selectionBackground": { background: "var(--surface-hover)" },
    "&.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
      background: "var(--syntax-selection)",
    },
    ".cm-selectionMatch, &.cm-focused .cm-matchingBracket": { background: "var(--syntax-match)" },
    ".cm-foldPlaceholder": { background: "var(--surface-hover)", border: "none", color: dimmed },
    ".cm-panels": { background: "var(--surface-chrome)", color: "inherit" },
    ".cm-panels-top": { borderBottom: border },
    ".cm-textfield, .cm-button": {
      background: "var(--mantine-color-default)",
      border,
      borderRadius: "4px",
      fontSize: "12px",
    },
    ".cm-tooltip": {
      background: "var(--mantine-color-body)",
      border,
      borderRadius: "4px",
      boxShadow: "var(--mantine-shadow-md)",
      fontSize: "12.5px",
    },
    ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: monospace, maxHeight: "240px" },
    ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { display: "flex", padding: "4px 8px" },
    ".cm-tooltip-autocomplete ul li[aria-selected]": {
      background: "var(--surface-selected)",
      color: "inherit",
    },
    ".cm-completionMatchedText": { color: "var(--accent)", textDecoration: "none" },
    ".cm-completionDetail": {
      color: dimmed,
      fontStyle: "normal",
      marginLeft: "auto",
      paddingLeft: "24px",
    },
    ".cm-lintRange-error": {
      backgroundImage: "none",
      textDecoration: "underline wavy var(--danger)",
      textDecorationSkipInk: "none",
      textUnderlineOffset: "3px",
    },
  }),
];
