/**
 * The process that keeps a conversation's network namespace alive. It opens sockets in there and hands them to the
 * supervisor, which is outside. No confined process can see it.
 */
import { connect, createServer, type Server, type Socket } from "node:net";

export interface Order {
  readonly id: number;
  readonly kind: "listen" | "connect";
  readonly host: string;
  readonly port: number;
}

process.on("message", ({ id, kind, host, port }: Order) => {
  const handOver = () => process.send?.({ id }, made, {}, () => "close" in made && made.close());
  const made: Server | Socket =
    kind === "listen" ? createServer().listen(port, host, handOver) : connect(port, host, handOver).pause();
  made.on("error", () => process.send?.({ id }));
});
process.send?.({ pid: process.pid });
