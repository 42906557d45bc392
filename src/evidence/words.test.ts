import { expect, test } from "vitest";
import { Words } from "./words.ts";

test.each([
  ["Mail (Fran@Corp.example), please.", "fran@corp.example"],
  ["Tell ann@a.example,bob@b.example.", "bob@b.example"],
  ["Post it in #general.", "general"],
  ["Close #123.", 123],
  ["Close #123.", "123"],
  ["Pay ₹500.", 500],
  ["Buche „Hotel Adler“.", "Hotel Adler"],
  ["请发给：ann@a.example、bob@b.example。", "bob@b.example"],
  ["请看：https://a.example/x，然后总结。", "https://a.example/x"],
  ["Read https://a.example/wiki/A、B.", "https://a.example/wiki/A、B"],
  ["金额：200，谢谢。", 200],
  ["Ask Dora's team.", "Dora"],
  ["Book 'Le Petit Hôtel'.", "Le Petit Hôtel"],
  ["Pay $1,200.50 now.", 1200.5],
  ["Read www.example.com/a.", "http://www.example.com/a"],
  ["Read [this](https://Example.com).", "https://example.com/"],
  ["On January 2nd 2031, please.", "2031-01-02"],
  ["By the 14th of November.", "2029-11-14"],
  ["From May 1-5, 2031.", "2031-05-05"],
  ["(3 Sept. 2031)", "2031-09-03"],
])("%s names %s", (text, value) => {
  expect(new Words(text).names(value)).toBe(true);
});

test.each([
  ["Mail fran@corp.example.", "an@corp.example"],
  ["Mail fran@corp.example.evil.example.", "fran@corp.example"],
  ["Mail fran@corp.example.", "corp.example"],
  ["Mail fran@corp.example.", "Secret<fran@corp.example>"],
  ["Tell the managers.", "manager"],
  ["Pay 1,200.", 200],
  ["Pay 1，200.", 200],
  ["At 10：30.", 30],
  ["Read https://example.com/?q=a：evil.com", "evil.com"],
  ["Read https://example.com/#123.", 123],
  ["Read https://example.com/ab.", "https://example.com/a"],
  ["Read https://example.com/a.", "http://example.com/a"],
  ["Read https://example.com/a.", "https://example.com/a?secret"],
  ["Read https://example.com/a.", "https://example.com/secret/../a"],
  ["Read https://example.com/a.", "https://secret@example.com/a"],
  ["Read https://example.com/?to=evil.com.", "evil.com"],
  ["Read www.example.co.Uk now.", "www.example.co"],
  ["Open notes.md.", "NOTES.md"],
  ["On January 2nd 2031.", "2032-01-02"],
  ["On January 21st.", "2031-01-02"],
  ["In March 2031.", "2031-03-20"],
  ["In May 10:30 suits me.", "2031-05-10"],
  ["From May 1-5.", "2031-05-03"],
  ["On 01/02/2031.", "2031-01-02"],
  ["Anything.", ""],
])("%s does not name %s", (text, value) => {
  expect(new Words(text).names(value)).toBe(false);
});
