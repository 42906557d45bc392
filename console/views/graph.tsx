/** A decision's flow, drawn from its sources to its sink, with the path that failed a check marked. */
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Explanation, Node } from "../../src/audit/queries.ts";
import { line, named, Trust, toolOf } from "../parts.tsx";
import { href, type Place } from "../place.ts";
import { BOX, type Drawing, drawingsOf } from "./graph-layout.ts";

function summaryOf({ role, receipt, restrictions }: Node, { recipients }: Explanation["decision"]): string {
  if (role === "sink" && recipients.length > 0) return `To ${recipients.map(named).join(", ")}`;
  if (receipt?.to) return `Released to ${receipt.to.map(named).join(", ")}`;
  if (role === "unseen") return "Not yours to see";
  const readers = restrictions.map((each) => each.readers?.map(named).join(", ") ?? line(each.text));
  return readers.length > 0 ? `For ${[...new Set(readers)].join("; ")}` : "For anyone";
}

export function Graph({ nodes, edges, decision, filters }: Explanation & Pick<Place, "filters">): JSX.Element {
  const frame = useRef<HTMLElement>(null);
  const [room, setRoom] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setRoom(frame.current?.clientWidth ?? 0));
    observer.observe(frame.current as HTMLElement);
    return () => observer.disconnect();
  }, []);
  const drawings = useMemo(() => drawingsOf({ nodes, edges }), [nodes, edges]);
  const { width, height, corners, paths } = drawings.find((each) => each.width <= room) ?? (drawings.at(-1) as Drawing);
  const blamed = new Set(nodes.filter((node) => node.blamed).map(({ id }) => id));
  const failed = [...new Set(decision.failures.map(({ check }) => check))];

  return (
    <figure class={`graph ${decision.verdict}`} ref={frame} aria-label="The flow, from its sources to its sink">
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          {["plain", "blamed"].map((kind) => (
            <marker
              key={kind}
              id={kind}
              class={kind}
              viewBox="0 0 8 8"
              refX="1"
              refY="4"
              orient="auto"
              markerUnits="userSpaceOnUse"
              markerWidth="8"
              markerHeight="8"
            >
              <path d="M0 0L8 4L0 8z" />
            </marker>
          ))}
          {edges.map(({ from, to, via }, i) => {
            const kind = blamed.has(from) && (blamed.has(to) || to === decision.id) ? "blamed" : "plain";
            return (
              <path key={from + to + via} class={`edge ${via} ${kind}`} d={paths[i]} marker-end={`url(#${kind})`} />
            );
          })}
        </svg>
        {nodes.map((node, i) => {
          const box = { ...BOX, left: corners[i]?.x, top: corners[i]?.y };
          const isSink = node.role === "sink";
          const summary = summaryOf(node, decision);
          return (
            <a
              key={node.id}
              class={`node ${node.role} ${node.blamed ? "blamed" : ""}`}
              style={Object.fromEntries(Object.entries(box).map(([side, size]) => [side, `${size}px`]))}
              href={isSink || !node.verdict ? undefined : href("decisions", node.id, filters)}
              title={`${line(node.title)}\n${summary}`}
            >
              <small>
                {node.role}
                {isSink && failed.length > 0 ? (
                  <span class={`badge ${decision.verdict}`}>
                    {failed.length > 1 ? `${failed.length} checks` : failed[0]} failed
                  </span>
                ) : (
                  node.trust && !isSink && <Trust trust={node.trust} />
                )}
              </small>
              <strong class="tool">{toolOf(node.tool).replace(/^release:/, "")}</strong>
              <span>{summary}</span>
            </a>
          );
        })}
      </div>
      {edges.length > 0 && (
        <figcaption>
          <span class="context">seen by the model</span>
          <span class="input">passed on unseen</span>
          {edges.some(({ via }) => via === "vouch") && <span class="vouch">vouched for a value</span>}
          {blamed.size > 0 && <span class="blamed">made a check fail</span>}
        </figcaption>
      )}
    </figure>
  );
}
