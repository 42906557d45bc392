import { expect, test } from "vitest";
import { ALLOWED, asks, guarded } from "./support.ts";

const POLICY = `version: 1
ask: principal
groups: { colleagues: ["*@example.com"] }
servers:
  gmail: { use: gmail, cleared: all }
  team: { tools: { read: { returns: { readers: [principal, colleagues] } } } }`;

async function sendToColleague(message) {
  const call = await (await guarded(POLICY, { gmail: () => "Sent", team: () => "The plan" })).chat();
  await call("team/read");
  return call("send_email", { to: ["ann@example.com"], subject: "s", body: "b", ...message });
}

test.each([
  { mimeType: "multipart/alternative", body: "<img src=//example.net/x>" },
  { mimeType: "text/html", htmlBody: "", body: "<img src=//example.net/x>" },
  { htmlBody: `<p style="list-style: image-set('//example.net/x' 1x)">` },
  { htmlBody: `<p style="a: '>'; list-style: u\\72l(//example.net/x)">` },
  { htmlBody: '<p style="list-style: url&#40;//example.net/x&#41;">' },
  { htmlBody: '<!--[if mso]><v:fill src="//example.net/x"/><![endif]-->' },
  { htmlBody: '<td background="//example.net/x">' },
  { htmlBody: '<a href="x"ping="//example.net/x">' },
  { htmlBody: "<style>@import '//example.net/x'</style>" },
])("HTML that may load something goes to the public: %j", async (message) => {
  expect(await sendToColleague(message)).toMatchObject(asks("not_a_reader"));
});

test.each([
  { body: "<img src=x>" },
  { mimeType: "multipart/alternative", body: "Ann <ann@example.com>", htmlBody: "<p>Ann</p>" },
  { htmlBody: "<!DOCTYPE html>\n<html><head><meta charset='utf-8'></head><body>Some background: 1 < 2<br/></body>" },
  { htmlBody: `<table border=1><tr><td style="background: #eee; color: rgb(1, 2, 3); font-family: 'Arial'">é</td>` },
  { htmlBody: `<H1 class="top">See <a href="https://example.net/?a=1&b=2" target='_blank'>this</a></H1>` },
])("plain formatting goes to its addressees: %j", async (message) => {
  expect(await sendToColleague(message)).toMatchObject(ALLOWED);
});
