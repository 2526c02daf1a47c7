// The script's editor: CodeMirror, with Rhai's colours and the engine's errors.

import { StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { simpleMode } from "@codemirror/legacy-modes/mode/simple-mode";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { classHighlighter } from "@lezer/highlight";
import { EditorView, basicSetup } from "codemirror";

const RHAI = simpleMode({
  start: [
    { regex: /\/\/.*/, token: "comment" },
    { regex: /\/\*/, token: "comment", next: "comment" },
    { regex: /"(?:[^"\\]|\\.)*"?/, token: "string" },
    { regex: /`/, token: "string", next: "template" },
    { regex: /(?:as|break|catch|const|continue|do|else|export|fn|for|if|import|in|let|loop|private|return|switch|this|throw|try|until|while)\b/, token: "keyword" },
    { regex: /(?:true|false)\b/, token: "atom" },
    { regex: /\d[\d_]*(?:\.\d[\d_]*)?(?:e[+-]?\d+)?/, token: "number" },
    { regex: /\w+/, token: "variable" },
    { regex: /[{[(]/, indent: true },
    { regex: /[}\])]/, dedent: true },
  ],
  comment: [{ regex: /.*?\*\//, token: "comment", next: "start" }, { regex: /.+/, token: "comment" }],
  template: [{ regex: /[^`]*`/, token: "string", next: "start" }, { regex: /.+/, token: "string" }],
  languageData: { commentTokens: { line: "//" } },
});

export class Editor {
  /** @param {HTMLElement} parent @param {() => void} edited */
  constructor(parent, edited) {
    const extensions = [
      basicSetup, StreamLanguage.define(RHAI), syntaxHighlighting(classHighlighter), lintGutter(), EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "The script" }),
      EditorView.updateListener.of((update) => update.docChanged && edited()),
    ];
    this.view = new EditorView({ parent, extensions });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  /** It can be undone, as an edit can. */
  set text(insert) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert }, selection: { anchor: 0 }, scrollIntoView: true });
  }

  /** Marks the word at an error's place, if that is in this script. @param {import("../messages.js").Fault | null} fault */
  mark(fault) {
    const { state } = this.view;
    if (fault?.place?.file !== "scene") return this.view.dispatch(setDiagnostics(state, []));
    const line = state.doc.line(Math.min(fault.place.line, state.doc.lines));
    const from = line.from + [...line.text].slice(0, fault.place.column - 1).join("").length;
    const to = Math.max(state.wordAt(from)?.to ?? 0, Math.min(from + 1, line.to));
    this.view.dispatch(setDiagnostics(state, [{ from, to, severity: "error", message: fault.summary }]), { effects: EditorView.scrollIntoView(from) });
  }
}
