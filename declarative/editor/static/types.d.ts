// What the server sends. The same names are in view.py, picks.py and full_run.py, which say what they mean.

export interface Diagnostic {
  code: string;
  severity: "error" | "warning" | "info";
  message: string;
  hint: string;
  line: number | null;
}

export interface LineView {
  line: number;
  role: "rows" | "column" | "link" | "next" | "check";
  name: string;
  count: number;
  tried: number | null;
  reasons: string[];
  warning: string;
  type: string;
  is_optional: boolean;
  is_linked: boolean;
  is_editable: boolean;
}

export interface PageView {
  id: string;
  url: string;
  number: number;
  owner: number;
  is_html: boolean;
  is_linked: boolean;
  can_pick: boolean;
  marks: [number, number[]][];
}

export interface HeldEffect {
  effect: "open" | "follow" | "command";
  what: string;
  is_login: boolean;
}

export interface SpecView {
  code: [string, string][][];
  problems: Diagnostic[];
  variables: Record<string, boolean>;
  is_readable: boolean;
  is_bare: boolean;
  lines: LineView[];
  pages: PageView[];
  columns: { name: string; line: number | null }[];
  rows: (string | null)[][];
  row_count: number;
  held: HeldEffect[];
  is_partial: boolean;
  uses_browser: boolean;
}

export type Tool = "rows" | "column" | "next" | "link";

export interface Pick {
  text: string;
  page: string;
  owner: number;
  tool: Tool;
  accepted: number[];
  rejected: number[];
  choice: number;
  level: number;
  is_single: boolean;
  line: number | null;
}

export interface Alternative {
  query: string;
  filled: number | null;
  rows: number | null;
  sample: string;
  caution: string;
}

export interface Picked {
  text: string;
  line: number;
  alternatives: Alternative[];
  choice: number;
  marks: number[];
  note: string;
  reopens: boolean;
}

export interface RunProgress {
  state: "running" | "stopping" | "done" | "failed" | "stopped";
  pages: number;
  records: number;
  failures: number;
  problems: Diagnostic[];
  formats: string[];
}

export interface Repair {
  ok: boolean;
  spec: string | null;
  unproved_spec: string | null;
  changes: { line: number; before: string; after: string; proof: string | null }[];
  suggestions: string[];
  diagnostics: Diagnostic[];
}

export type TreeNode = [number, string] | [number, number, string, string, Record<string, string>];
