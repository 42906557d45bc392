/** A decision's flow, drawn from its sources to its sink, with the path that failed a check marked. */
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Explanation, Node } from "../../src/audit/queries.ts";
import { count, line, named, Trust, toolOf } from "../parts.tsx";
import { href, type Place } from "../place.ts";
import { BOX, type Drawing, drawingsOf } from "./graph-layout.ts";

/** With more boxes than this, the cause and the sink would be lost among them. */
const MOST_SOURCES = 3;

const ARROWHEAD = { markerUnits: "userSpaceOnUse", markerWidth: 8, markerHeight: 8, refX: 1, refY: 4, orient: "auto" };

export function readersOf({ role, receipt, restrictions, hidden, title }: Node): string {
  if (receipt?.to) return `Released to ${receipt.to.map(named).join(", ")}`;
  if (role === "unseen") return line(title);
  const readers = restrictions.map((each) => each.readers?.map(named).join(", ") ?? line(each.text));
  if (readers.length > 0) return `For ${[...new Set(readers)].map((each) => each || "nobody").join("; ")}`;
  return hidden ? "Kept behind a handle" : "For anyone";
}

function summaryOf(node: Node, { recipients, effect, tool }: Explanation["decision"]): string {
  if (node.role !== "sink" || node.receipt) return readersOf(node);
  if (tool.startsWith("#release:")) return "Not released";
  if (!effect && recipients.every((each) => each.startsWith("server:"))) return readersOf(node);
  return `To ${recipients.length > 1 ? count(recipients.length, "recipient") : named(recipients[0] ?? "nobody")}`;
}

/** Those that made a check fail come first. */
export const sourcesOf = (nodes: readonly Node[]): Node[] =>
  nodes.filter(({ role }) => role === "source").sort((a, b) => Number(!a.blamed) - Number(!b.blamed));

/** The sources past the first few become one box. */
function folded({ nodes, edges }: Pick<Explanation, "nodes" | "edges">): Pick<Explanation, "nodes" | "edges"> {
  const sources = sourcesOf(nodes);
  if (sources.length <= MOST_SOURCES) return { nodes, edges };
  const rest = sources.slice(MOST_SOURCES - 1);
  const causes = rest.filter(({ blamed }) => blamed).length;
  const title = causes > 0 ? `${causes} of them made a check fail` : "They are listed below";
  const box: Node = {
    id: "rest",
    role: "unseen",
    tool: `${rest.length} more sources`,
    title,
    restrictions: [],
    grants: [],
    blamed: causes > 0 || undefined,
  };
  const moved = edges.map((edge) => (rest.some(({ id }) => id === edge.from) ? { ...edge, from: box.id } : edge));
  const kept = nodes.filter((node) => !rest.includes(node));
  const drawn = moved.filter(({ to }) => kept.some(({ id }) => id === to));
  return {
    nodes: kept.toSpliced(-1, 0, box),
    edges: [...new Map(drawn.map((edge) => [`${edge.from} ${edge.to}`, edge])).values()],
  };
}

export function Graph({ flow, filters }: { flow: Explanation } & Pick<Place, "filters">): JSX.Element {
  const { decision } = flow;
  const { nodes, edges } = useMemo(() => folded(flow), [flow]);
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
            <marker key={kind} id={kind} class={kind} {...ARROWHEAD}>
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
                {node.id === "rest" ? "sources" : isSink ? "this call" : node.role}
                {isSink && failed.length > 0 ? (
                  <span class={`badge ${decision.verdict}`}>
                    {failed.length > 1 ? `${failed.length} checks` : failed[0]} failed
                  </span>
                ) : (
                  node.trust && !isSink && <Trust trust={node.trust} />
                )}
              </small>
              <strong class="tool">{toolOf(node.tool).replace(/^release:/, "")}</strong>
              {node.record && <span>{line(node.record)}</span>}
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
