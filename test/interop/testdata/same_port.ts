// Loaded before a server that would listen on every interface, and that must keep the ports it was given.
import { Server } from "node:net";

const listen: (this: Server, port: number, host: string, ready: () => void) => Server = Server.prototype.listen;

Server.prototype.listen = function (this: Server, port?: unknown): Server {
  return listen.call(this, Number(port), "127.0.0.1", () => {
    console.error(`listening on http://127.0.0.1:${Number(port)}`);
  });
};
