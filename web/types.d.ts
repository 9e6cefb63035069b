// The shapes of the data that lua/bench/dashboard/ writes.

// From lua/bench/core/shape.lua, through packaging/typescript.lua.
type Metric = bench.Metric;
type Failure = bench.Failure;
type Case = bench.CaseResult;
type Result = bench.Result;

interface Named {
  result: string;
  title: string;
  commit?: string;
  author?: string;
  subject?: string;
  url?: string;
  /** true if the build failed; else the cases that did. */
  failed?: true | string[];
}

interface Commit extends Named {
  side: string;
  date: string;
  position?: number;
  aside?: 1;
}

interface Scope {
  project: string;
  variant: string;
  environment: string;
}

interface SeriesEntry {
  id: string;
  scope: string;
  case: string;
  metric: string;
  unit: string;
  better?: string;
  last: number;
  spark: number[];
}

type PlacedSeries = SeriesEntry & { where: Scope };

interface FindingEntry {
  id: string;
  name: string;
  project: string;
  state: string;
  date: string;
  range: string[];
  place: string;
  worst: string;
  remark?: string;
  /** One for each row. */
  marks: FindingMark[];
}

interface FindingMark {
  series: string;
  result: string;
  point: string;
  state: string;
  change: string;
  is_rise: boolean;
}

interface Index {
  version: string;
  is_live: boolean;
  projects: {
    name: string;
    scopes: (Scope & { id: string; last: Named })[];
    series: SeriesEntry[];
    findings: FindingEntry[];
    gaps: (Scope & { words: string })[];
  }[];
  /** The names of all projects' findings, in the order of `bench findings`. */
  order: string[];
}

interface Row extends bench.Row {
  related?: string;
  is_confirmed?: boolean;
  /** Its figures are those of the confirmation. */
  is_second?: boolean;
  words: Record<"metric" | "base" | "head" | "change" | "interval", string>;
}

interface FindingRow extends Row, Scope {
  variant: string;
  state: string;
  kind: string;
  sides: string[];
}

interface Explanation {
  case: string;
  metric: string;
  causes: string[][];
  notes: string[];
  flame_graph?: string;
}

interface Finding extends FindingEntry {
  rows: FindingRow[];
  commits?: bench.FindingCommit[];
  commit_site?: string;
  is_creep?: boolean;
  has_unlisted_commits?: boolean;
  /** Of the rows that accepting it would accept. */
  digest: string;
  acceptor?: string;
  repeat_command?: string;
  explanations: Explanation[];
}

interface Comparison {
  base: string;
  head: string;
  /** The base and the head of each case that comes from other results than those. */
  origins: Record<string, string[]>;
  status: number;
  verdict: string;
  tally: string;
  notes: string[];
  failures: { name: string; failure: Failure }[];
  rows: Row[];
  explanations: Explanation[];
  is_narrowed?: boolean;
}

type JudgedView = (base: Listing, head: Listing, query: Record<string, string>) => Promise<Child>;

/** A case's worst row. Its numbers are log ratios, which are above 0 for the worse. */
interface GlanceLine {
  case: string;
  metric: string;
  kind: string;
  verdict: string;
  harm: number;
  low: number;
  high: number;
  /** The change and its interval. */
  words: string[];
}

interface Glance {
  status: number;
  verdict: string;
  lines: GlanceLine[];
  /** The names of the cases that have no line, by the reason. */
  others: Record<string, string[]>;
}

/** Its places are in the timeline, from 0. */
interface Step {
  place: number;
  start: number;
  count: number;
  is_creep: boolean;
  is_rise: boolean;
  words: string;
}

interface Series {
  timeline: string;
  places: number[];
  values: number[];
  /** The values without the machine's drift, if they were measured in pairs. */
  levels?: number[];
  low?: (number | false)[];
  high?: (number | false)[];
  steps: Step[];
  breaks: number[];
  carried: { place: number; since: string }[];
  gaps: { range: string[]; words: string }[];
}

interface ResultData {
  result: Result;
  bases: string[];
  disk_shares: Record<string, string>;
}

interface Listing extends Scope {
  id: string;
  side: string;
  operand: string;
  before?: string;
  date: string;
  commit_date: string;
  role: string;
  status: string;
  commit_sha?: string;
  label?: string;
  subject?: string;
  author?: string;
  dirty?: 1;
}

interface Catalog {
  listings: Listing[];
  /** The comparisons of a static site. The server makes any. */
  judged?: string[];
}

interface Visit {
  id: number;
  scroll: number;
  focus?: string;
  shown: Record<string, number>;
}

type Child = Node | string | false | null | undefined | Child[];

interface Column<T> {
  name: string;
  cell: (item: T) => Child;
  sort?: (item: T) => number | string;
  style?: string;
}

declare const Dygraph: {
  new (box: HTMLElement, rows: unknown[][], options: object): unknown;
  defaultInteractionModel: object;
};
