/** curl and wget. Any option that is not listed may name a proxy, a file of more options or another address. */
import { basename } from "node:path";
import { isKnown } from "./unknown.ts";
import type { Invocation, Rule, Table } from "./usage.ts";

function request({ effects, cwd }: Invocation, urls: readonly string[], uploads: boolean, saves: boolean) {
  for (const address of urls.map((url) => (url.includes("://") ? url : `http://${url}`))) {
    const asked = effects.pages.length;
    effects.fetch(address, uploads);
    // What the project's own server answers is no download.
    effects.downloads ||= effects.pages[asked]?.host !== "localhost";
    if (saves) effects.write(basename(address.replace(/[?#].*/s, "")), cwd);
  }
  return !urls.some((url) => /^file:/i.test(url)) && {};
}

const BODIES = "-d -F --data --data-raw --data-binary --data-urlencode --json --form";

const curl: Rule = (call, { operands, values, has }) => {
  for (const value of values(`${BODIES} -H --header -w --write-out`)) {
    const files = /^(?:[^=@]*@|[^=]*=[@<])"?([^;"]*)/.exec(value)?.[1];
    for (const path of files?.split(",") ?? []) call.effects.read(path, call.cwd);
  }
  // A header can carry data as a body can, and `Host` chooses another site behind the same front.
  const uploads =
    has(`${BODIES} -T --upload-file -A -u -b`) ||
    values("-X --request").some((method) => !/^(GET|HEAD)$/.test(method)) ||
    values("-H --header").some((header) => !/^(accept|content-type): *[\w/+.*-]{1,40}$/i.test(header));
  // curl expands patterns in the name of an upload, a format can write a file, and a form can add one as headers.
  const plain =
    !values("-T --upload-file").some((path) => /[{[]/.test(path)) &&
    values("-w --write-out").every((format) => isKnown(format) && !/^@|%output/.test(format)) &&
    !values("-F --form").some((value) => value.includes("headers="));
  return request(call, operands, uploads, has("-O")) && plain && {};
};

export const NETWORK_PROGRAMS: Table = {
  curl: [
    `[46fGgIikLNOSsv#] --silent --show-error --location --fail --include --head --compressed --retry-connrefused
    ${BODIES.replaceAll(" ", "= ")}= -T=read --upload-file=read -b=read -o=output --output=output -c=output -D=output
    -H= --header= -X= --request= -A= -u= -m= -w= --write-out= --max-time= --connect-timeout= --retry= text...`,
    curl,
  ],
  wget: [
    "[cqSv] --quiet --spider -O=output -T= -t= --post-data= --post-file=read text...",
    (call, { operands, has }) => request(call, operands, has("--post-data --post-file"), !has("-O --spider")),
  ],
};
