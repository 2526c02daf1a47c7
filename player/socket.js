// The link to `sprung view`.

import { tell } from "./dom.js";
import { Live } from "./live.js";

/** @type {(player: import("./player.js").Player) => void} */
export function connect(player) {
  const socket = Object.assign(new WebSocket(`ws://${location.host}${location.pathname}socket`), { binaryType: "arraybuffer" });
  const live = new Live(player, (command) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(command)));
  socket.onmessage = ({ data }) => live.receive(new Uint8Array(data));
  socket.onclose = () => {
    live.end("disconnected");
    tell("error", "This is not live: the link to `sprung view` has ended.\nIf that is still running, reload the page. If you have started it again, open the new address that it printed.");
  };
}
