/** One node's figures, in Prometheus's text format. No label names a tenant, a person or a tool. */
import type { LogRecord } from "../../kernel/port.ts";

const BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, Number.POSITIVE_INFINITY];

interface Timings {
  readonly statuses: Record<number, number>;
  /** For each bound, how many took no longer. */
  readonly buckets: number[];
  seconds: number;
}

const family = (name: string, type: string, help: string, samples: [suffix: string, value: number][]): string[] => [
  `# HELP mayflow_${name} ${help}`,
  `# TYPE mayflow_${name} ${type}`,
  ...samples.map(([suffix, value]) => `mayflow_${name}${suffix} ${value}`),
];

const labelled = (label: string, counts: Record<string, number>, more = ""): [string, number][] =>
  Object.entries(counts).map(([value, count]) => [`{${more}${label}="${value}"}`, count]);

const histogram = (route: string, { buckets, seconds }: Timings): [string, number][] => [
  ...BUCKETS.map((bound, i): [string, number] => [
    `_bucket{route="${route}",le="${Number.isFinite(bound) ? bound : "+Inf"}"}`,
    buckets[i] ?? 0,
  ]),
  [`_sum{route="${route}"}`, seconds],
  [`_count{route="${route}"}`, buckets.at(-1) ?? 0],
];

export class Metrics {
  inFlight = 0;
  readonly webhooks = { delivered: 0, failed: 0 };
  readonly #verdicts = { allow: 0, ask: 0, deny: 0 };
  readonly #routes = new Map<string, Timings>();

  countRecords(records: readonly LogRecord[]): void {
    for (const record of records) if (record.kind === "decision") this.#verdicts[record.verdict]++;
  }

  /** `route` is a pattern from the table of routes, never a request's own path. */
  countRequest(route: string, status: number, seconds: number): void {
    const timings = this.#routes.get(route) ?? { statuses: {}, buckets: [], seconds: 0 };
    this.#routes.set(route, timings);
    timings.statuses[status] = (timings.statuses[status] ?? 0) + 1;
    for (const [i, bound] of BUCKETS.entries())
      if (seconds <= bound) timings.buckets[i] = (timings.buckets[i] ?? 0) + 1;
    timings.seconds += seconds;
  }

  text(): string {
    const routes = [...this.#routes];
    const requests = routes.flatMap(([route, { statuses }]) => labelled("status", statuses, `route="${route}",`));
    const durations = routes.flatMap(([route, timings]) => histogram(route, timings));
    const lines = [
      ...family("decisions_total", "counter", "Decisions written to the log.", labelled("verdict", this.#verdicts)),
      ...family("http_requests_total", "counter", "Requests answered.", requests),
      ...family("http_request_duration_seconds", "histogram", "Time to the start of the answer.", durations),
      ...family("http_requests_in_flight", "gauge", "Requests being worked on.", [["", this.inFlight]]),
      ...family("webhooks_total", "counter", "Attempts to call the webhook.", labelled("outcome", this.webhooks)),
    ];
    return `${lines.join("\n")}\n`;
  }
}
