// The shapes of the data that lua/bench/dashboard/site.lua writes.

interface Commit {
  result: string;
  title: string;
  date: string;
  position?: number;
  aside?: 1;
  commit?: string;
  author?: string;
  subject?: string;
  url?: string;
  /** true if the build failed; else the cases that did. */
  failed?: true | string[];
}

interface Scope {
  project: string;
  variant: string;
  environment: string;
}

interface Change {
  unit: string;
  change?: number;
  difference?: number;
  verdict?: string;
}

interface SeriesEntry {
  id: string;
  scope: number;
  case: string;
  metric: string;
  unit: string;
  better?: string;
  watched: boolean;
  count: number;
  last: number;
  spark: number[];
}

interface Noise {
  relative: boolean;
  /** In the timeline, the latest first. */
  places: number[];
  halves: number[];
  threshold: { value: number; unit: string };
  least?: number;
  events?: number;
}

interface Concern extends Commit, Change {
  kind: string;
  commits?: number;
  series: string;
  base?: string;
  from?: string;
  to?: string;
}

interface Index {
  scopes: (Scope & { last: Commit })[];
  series: SeriesEntry[];
  concerns: Concern[];
  concern_count: number;
}

interface Step extends Omit<Change, "unit"> {
  /** Of its point, from 1. */
  index: number;
  commits?: number;
  accepted?: string;
}

interface Series {
  places: number[];
  values: number[];
  low: (number | false)[];
  high: (number | false)[];
  /** For points that are not from their commit's latest result. */
  results: Record<number, string>;
  steps: Step[];
  creep: Step[];
  breaks: Step[];
}

// From lua/bench/core/shape.lua, through packaging/typescript.lua.
type Metric = bench.Metric;
type Failure = bench.Failure;
type Case = bench.CaseResult;
type Result = bench.Result;
type Row = Omit<bench.Row, "verdict" | "interesting"> & { verdict: string; interesting?: boolean };

interface ResultData {
  result: Result;
  comparisons: bench.Comparison[];
  disk_shares: Record<string, string>;
}

interface Listing extends Scope {
  id: string;
  date: string;
  role: string;
  status: string;
  commit_sha?: string;
  label?: string;
}

type Child = Node | string | false | null | undefined | Child[];

interface Column<T> {
  name: string;
  cell: (item: T) => Child;
  sort?: (item: T) => number | string;
  style?: string;
}

declare const Dygraph: new (box: HTMLElement, rows: unknown[][], options: object) => unknown;
