// Runs the player in Node.js, without the globals that React Native lacks, on an asynchronous store.

import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

import { playerOf } from "./player.js";

const [folder, options] = process.argv.slice(2);
const fileOf = (key) => `${folder}/${encodeURIComponent(key)}`;
const storage = {
  getItem: (key) => readFile(fileOf(key), "utf8").catch(() => null),
  setItem: (key, value) => writeFile(`${fileOf(key)}~`, value).then(() => rename(`${fileOf(key)}~`, fileOf(key))),
  removeItem: (key) => rm(fileOf(key), { force: true }),
};

for (const name of ["crypto", "localStorage", "navigator", "TextDecoder", "URL", "URLSearchParams", "structuredClone", "Response"]) {
  delete globalThis[name];
}
delete AbortSignal.timeout;
delete AbortSignal.any;
delete Intl.NumberFormat;
globalThis.navigator = { product: "ReactNative" };
// Hermes has refused base64 that lacks its padding.
const lenient = atob;
globalThis.atob = (encoded) => lenient(encoded.length % 4 ? "!" : encoded);
// Node's own fetch needs what has just been removed, and would send a language by itself.
globalThis.fetch = (url, { body, ...init }) => new Promise((resolve, reject) => {
  const answered = ({ statusCode: status }, content) => ({ status, ok: status < 300, json: async () => JSON.parse(content) });
  request(url, init, (response) => text(response).then((content) => resolve(answered(response, content)), reject))
    .on("error", reject).end(body);
});

const modules = await Promise.all(["onetime", "errors"].map((name) => import(`../../clients/javascript/${name}.js`)));
const player = playerOf(Object.assign({}, ...modules), { ...JSON.parse(options), storage });
for await (const line of createInterface({ input: process.stdin })) {
  const [id, name, args] = JSON.parse(line);
  if (name) player.start(id, name, args);
  else console.log(JSON.stringify(await player.finish(id)));
}
