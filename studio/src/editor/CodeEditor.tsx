import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  selectedCompletion,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, foldGutter, foldKeymap, indentOnInput } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import {
  Annotation,
  Compartment,
  EditorState,
  type Extension,
  Prec,
  type Text,
} from "@codemirror/state";
import * as view from "@codemirror/view";
import { EditorView, keymap } from "@codemirror/view";
import { type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef, useState } from "react";
import { styleNonce } from "../ui/theme";
import classes from "./editor.module.css";
import { look } from "./look";
import type { Problem } from "./problem";

export interface CodeEditorProps {
  value: string;
  onChange?: (value: string) => void;
  label: string;
  /** The language, and anything else. Keep its identity between renders. */
  extensions?: Extension;
  readOnly?: boolean;
  /** Marked until the next edit. Keep its identity between renders. */
  problems?: Problem[];
  /** On Ctrl+Enter or Shift+Enter. */
  onRun?: () => void;
  placeholder?: string;
  /** Looks like a field of a form and grows with its text. Otherwise it fills its parent. */
  isField?: boolean;
  autoFocus?: boolean;
  ref?: Ref<EditorView | undefined>;
}

const fromOutside = Annotation.define<true>();
const settings = new Compartment();

/** So that Enter starts a new line after a word that is already whole. */
function dropNeedlessCompletion(editor: EditorView): boolean {
  const { state } = editor;
  const word = state.wordAt(state.selection.main.head);
  const typed = word && state.sliceDoc(word.from, word.to).toLowerCase();
  if (typed === selectedCompletion(state)?.label.toLowerCase()) closeCompletion(editor);
  return false;
}

// Tab is left to move the focus, so that the editor is no trap for the keyboard.
const basics: Extension = [
  EditorView.cspNonce.of(styleNonce),
  look,
  history(),
  view.drawSelection(),
  view.highlightSpecialChars(),
  view.tooltips({ parent: document.body }),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  Prec.highest(keymap.of([{ key: "Enter", run: dropNeedlessCompletion }])),
  autocompletion({ icons: false }),
  keymap.of([
    { key: "Tab", run: acceptCompletion },
    ...closeBracketsKeymap,
    ...defaultKeymap,
    ...historyKeymap,
  ]),
];

const forPanes: Extension = [
  view.lineNumbers(),
  view.highlightActiveLineGutter(),
  foldGutter(),
  search({ top: true }),
  highlightSelectionMatches(),
  keymap.of([...searchKeymap, ...foldKeymap]),
];

/** Covers the word or the string at the problem's column, or else its whole line. */
function diagnosticOf(doc: Text, { message, line = 1, column }: Problem): Diagnostic {
  const { text, from, to } = doc.line(Math.max(1, Math.min(line, doc.lines)));
  if (column === undefined) return { message, severity: "error", from, to };
  const before = [...text].slice(0, column - 1).join("").length;
  const [token = ""] =
    /^([\p{L}\p{N}_@#$]+|'[^']*'|"[^"]*"|\[[^\]]*\]|\S)/u.exec(text.slice(before)) ?? [];
  return { message, severity: "error", from: from + before, to: from + before + token.length };
}

export function CodeEditor(props: CodeEditorProps) {
  const { value, label, extensions, readOnly = false, problems, placeholder, isField } = props;
  const parent = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<EditorView>();
  useImperativeHandle(props.ref, () => editor, [editor]);

  const run = useEffectEvent(() => {
    if (editor) closeCompletion(editor);
    props.onRun?.();
    return props.onRun !== undefined;
  });
  const onUpdate = useEffectEvent((update: view.ViewUpdate) => {
    if (!update.docChanged || update.transactions.some((t) => t.annotation(fromOutside))) return;
    props.onChange?.(update.state.doc.toString());
    if (problems?.length) update.view.dispatch(setDiagnostics(update.state, []));
  });
  const create = useEffectEvent(() => {
    const created = new EditorView({
      parent: parent.current ?? undefined,
      doc: value,
      extensions: [
        keymap.of(["Mod-Enter", "Shift-Enter"].map((key) => ({ key, run: () => run() }))),
        settings.of([]),
        basics,
        isField ? EditorView.lineWrapping : forPanes,
        EditorView.updateListener.of((update) => onUpdate(update)),
      ],
    });
    if (props.autoFocus) created.focus();
    return created;
  });
  useEffect(() => {
    const created = create();
    setEditor(created);
    return () => created.destroy();
  }, []);

  useEffect(() => {
    editor?.dispatch({
      effects: settings.reconfigure([
        extensions ?? [],
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of({ "aria-label": label }),
        placeholder ? view.placeholder(placeholder) : [],
      ]),
    });
  }, [editor, extensions, readOnly, label, placeholder]);

  useEffect(() => {
    if (!editor || editor.state.doc.eq(editor.state.toText(value))) return;
    const changes = { from: 0, to: editor.state.doc.length, insert: value };
    editor.dispatch({ changes, annotations: fromOutside.of(true) });
  }, [editor, value]);

  useEffect(() => {
    const placed = problems?.filter((problem) => problem.line !== undefined) ?? [];
    const marks = (doc: Text) => placed.map((problem) => diagnosticOf(doc, problem));
    editor?.dispatch(setDiagnostics(editor.state, marks(editor.state.doc)));
  }, [editor, problems]);

  return <div ref={parent} className={isField ? classes.field : classes.pane} />;
}

/** Puts the cursor at a problem. */
export function reveal(editor: EditorView, problem: Problem): void {
  const { from, to } = diagnosticOf(editor.state.doc, problem);
  editor.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
  editor.focus();
}
