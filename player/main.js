// A page plays the run that it holds, or else follows `sprung view`.

import { find, fromBase64, setText, tell } from "./dom.js";
import { Film } from "./film.js";
import { Decoder, unpack } from "./messages.js";
import { Player } from "./player.js";
import { connect } from "./socket.js";

const [player, packed] = [new Player(), fromBase64(find("film").textContent ?? "")];
if (packed.length === 0) connect(player);
else {
  const [film, decoder] = [new Film(0), new Decoder()];
  for (const message of (await unpack(packed)).map((bytes) => decoder.read(bytes))) {
    if (message?.kind === "clip") film.add(message);
    if (message?.kind === "exhibits") film.exhibits = message.items;
    if (message?.kind === "failure") {
      setText(find("status"), "failed");
      tell("error", `This run did not finish: ${message.text}`);
    }
  }
  player.show(film);
}
