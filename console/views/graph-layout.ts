/** Where a flow's boxes and edges go: across if that fits, else downwards, and on a phone in one column. */
import { graphlib, layout } from "@dagrejs/dagre";
import type { Explanation } from "../../src/audit/queries.ts";

type Flow = Pick<Explanation, "nodes" | "edges">;
type Point = { readonly x: number; readonly y: number };

export interface Drawing {
  readonly width: number;
  readonly height: number;
  /** Each node's top left corner, and each edge's SVG path, in the flow's order. */
  readonly corners: readonly Point[];
  readonly paths: readonly string[];
}

export const BOX = { width: 216, height: 104 };
const MARGIN = 20;
const ARROW = 7;

/** From the side of one box to the side of the next, by way of the points that keep it clear of those between. */
function curve(from: Point, bends: readonly Point[], to: Point, across: boolean): string {
  const side = ({ x, y }: Point, sign: number, gap = 0): Point =>
    across ? { x: x + sign * (BOX.width / 2 + gap), y } : { x, y: y + sign * (BOX.height / 2 + gap) };
  const between = bends.filter((_, i) => i % 2 === 0).slice(1, -1);
  const points = [side(from, 1), ...between.flatMap((bend) => [side(bend, -1), side(bend, 1)]), side(to, -1, ARROW)];
  const steps = points.map(({ x, y }, i) => {
    const last = points[i - 1];
    if (!last) return `M${x} ${y}`;
    const [mx, my] = [(last.x + x) / 2, (last.y + y) / 2];
    return across ? `C${mx} ${last.y} ${mx} ${y} ${x} ${y}` : `C${last.x} ${my} ${x} ${my} ${x} ${y}`;
  });
  return steps.join("");
}

function inRanks({ nodes, edges }: Flow, across: boolean): Drawing {
  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: across ? "LR" : "TB", nodesep: 16, ranksep: 64, marginx: MARGIN, marginy: MARGIN });
  for (const { id } of nodes) graph.setNode(id, { ...BOX });
  for (const { from, to } of edges) graph.setEdge(from, to, {});
  layout(graph);
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    corners: nodes.map(({ id }) => ({ x: graph.node(id).x - BOX.width / 2, y: graph.node(id).y - BOX.height / 2 })),
    paths: edges.map(({ from, to }) => curve(graph.node(from), graph.edge(from, to).points, graph.node(to), across)),
  };
}

/** In order of time, with the edges as arcs beside the column. */
function inColumn({ nodes, edges }: Flow): Drawing {
  const [left, pitch] = [72, BOX.height + 12];
  const top = (id: string): number => MARGIN + pitch * nodes.findIndex((node) => node.id === id);
  const paths = edges.map(({ from, to }) => {
    const [start, end] = [top(from) + BOX.height * 0.7, top(to) + BOX.height * 0.4];
    const far = Math.max(4, left - 24 - (end - start) / 6);
    return `M${left} ${start}C${far} ${start} ${far} ${end} ${left - ARROW} ${end}`;
  });
  const corners = nodes.map(({ id }) => ({ x: left, y: top(id) }));
  return { width: left + BOX.width + MARGIN, height: nodes.length * pitch - 12 + 2 * MARGIN, corners, paths };
}

/** The ways to draw it, the best first. */
export const drawingsOf = (flow: Flow): Drawing[] => [inRanks(flow, true), inRanks(flow, false), inColumn(flow)];
