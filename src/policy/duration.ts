/** A duration as a person writes it, such as `500ms`, `15m` or `90d`. The caller has checked its form. */

const UNITS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export const milliseconds = (duration: string): number =>
  Number.parseInt(duration, 10) * (UNITS[duration.replace(/^\d+/, "")] as number);
