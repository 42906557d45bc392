// The members of the company's mailing lists. A real deployment would ask its directory.
const LISTS = new Map([
  ["counsel@lists.example", ["mia@corp.example", "leo@corp.example"]],
  ["launch@lists.example", ["leo@corp.example", "ivy@corp.example"]],
]);

export const resolve = (lists) => lists.map((list) => LISTS.get(list) ?? []);
