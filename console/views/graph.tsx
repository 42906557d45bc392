/** A decision's flow, drawn from its sources to its sink: across where that fits, and otherwise downwards. */
import { graphlib, layout } from "@dagrejs/dagre";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Explanation } from "../../src/audit/queries.ts";
import { line, named, Trust, toolOf } from "../parts.tsx";
import { href, type Place } from "../place.ts";

type Node = Explanation["nodes"][number];
type Point = { readonly x: number; readonly y: number };

const [WIDTH, HEIGHT] = [216, 92];

function place({ nodes, edges }: Pick<Explanation, "nodes" | "edges">, across: boolean) {
  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: across ? "LR" : "TB", nodesep: 16, ranksep: across ? 64 : 48, marginx: 20, marginy: 24 });
  for (const { id } of nodes) graph.setNode(id, { width: WIDTH, height: HEIGHT });
  for (const { from, to } of edges) graph.setEdge(from, to, {});
  layout(graph);
  return { graph, across, ...(graph.graph() as { width: number; height: number }) };
}

/** From the side of one box to the side of the next, by way of the points that keep it clear of those between. */
function curve(from: Point, bends: readonly Point[], to: Point, across: boolean): string {
  const side = ({ x, y }: Point, sign: number, gap = 0): Point =>
    across ? { x: x + sign * (WIDTH / 2 + gap), y } : { x, y: y + sign * (HEIGHT / 2 + gap) };
  const between = bends.filter((_, i) => i % 2 === 0).slice(1, -1);
  const points = [side(from, 1), ...between.flatMap((bend) => [side(bend, -1), side(bend, 1)]), side(to, -1, 7)];
  const steps = points.map(({ x, y }, i) => {
    const last = points[i - 1];
    if (!last) return `M${x} ${y}`;
    const [mx, my] = [(last.x + x) / 2, (last.y + y) / 2];
    return across ? `C${mx} ${last.y} ${mx} ${y} ${x} ${y}` : `C${last.x} ${my} ${x} ${my} ${x} ${y}`;
  });
  return steps.join("");
}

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
  const layouts = useMemo(() => [true, false].map((across) => place({ nodes, edges }, across)), [nodes, edges]);
  const { graph, across, width, height } =
    layouts.find((each) => each.width <= room) ?? layouts.reduce((a, b) => (a.width <= b.width ? a : b));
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
          {edges.map(({ from, to, via }) => {
            const kind = blamed.has(from) && (blamed.has(to) || to === decision.id) ? "blamed" : "plain";
            const path = curve(graph.node(from), graph.edge(from, to).points, graph.node(to), across);
            return <path key={from + to + via} class={`edge ${via} ${kind}`} d={path} marker-end={`url(#${kind})`} />;
          })}
        </svg>
        {nodes.map((node) => {
          const { x, y } = graph.node(node.id);
          const box = { left: x - WIDTH / 2, top: y - HEIGHT / 2, width: WIDTH, height: HEIGHT };
          const isSink = node.role === "sink";
          const summary = summaryOf(node, decision);
          return (
            <a
              key={node.id}
              class={`node ${node.role} ${node.blamed ? "blamed" : ""}`}
              style={Object.fromEntries(Object.entries(box).map(([side, size]) => [side, `${size}px`]))}
              href={isSink || node.role === "unseen" ? undefined : href("decisions", node.id, filters)}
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
