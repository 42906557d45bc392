/** The programs that talk to other machines. */
import { basename } from "node:path";
import { isLocal, isLoopback } from "./effects.ts";
import { type Invocation, Options, opaque, type Program, type Programs, type Stream, words } from "./invocation.ts";
import { readTree } from "./search.ts";
import { isKnown } from "./unknown.ts";

const FETCHED: Stream = { fetched: true };

const CURL_BODIES = `-d -F -T --data --data-raw --data-binary --data-ascii --data-urlencode --json --form --form-string
  --upload-file`;
const CURL_VALUES = `${CURL_BODIES} -o -H -X -A -u -b -m -w -e -D --output --header --request --user-agent --user --cookie
  --max-time --write-out --referer --dump-header --url --retry --retry-delay --connect-timeout --proto -c --cookie-jar
  --retry-max-time --max-redirs --max-filesize --limit-rate`;
const CURL_FLAGS = `-s -S -L -f -i -I -v -k -O -G -N -4 -6 -# --silent --show-error --location --fail --include --head --verbose
  --insecure --compressed --remote-name --get --fail-with-body --no-progress-meter --create-dirs --tlsv1.2 --version
  -g --globoff --retry-connrefused --retry-all-errors --http1.1 --http2 --no-buffer --progress-bar --ipv4 --ipv6`;

const WGET_BODIES = "--post-data --post-file --body-data --body-file --method";
const WGET_VALUES = `${WGET_BODIES} -O -T -t --output-document --header --timeout --tries --user-agent`;
const WGET_FLAGS = "-q -c -S -n -v --quiet --continue --spider --no-verbose --show-progress --version";

/** Any other option may name a proxy, a file of more options or another address, so it is not understood. */
function optionsOf(call: Invocation, valued: string, flags: string): Options {
  const options = new Options(call.args, valued);
  const known = new Set(words(`${valued} ${flags}`));
  if (options.unsure || options.given.some(([name]) => !known.has(name))) {
    opaque(call);
    call.effects.sendTo(call.name);
  }
  return options;
}

function request({ effects, cwd }: Invocation, urls: readonly string[], uploads: boolean, saves: boolean): Stream {
  let local = urls.length > 0;
  for (const url of urls) {
    const address = url.includes("://") ? url : `http://${url}`;
    local &&= isLocal(address);
    if (/^file:/i.test(url)) {
      effects.opaque = true;
      effects.read(url.replace(/^file:(\/\/[^/]*)?/i, ""), cwd);
      continue;
    }
    if (uploads) effects.upload(address);
    else effects.fetch(address);
    if (saves) effects.write(basename(address.replace(/[?#].*/s, "")), cwd);
  }
  // What the project's own server answers is no download.
  return local ? {} : FETCHED;
}

const curl: Program = (call) => {
  const { effects, cwd } = call;
  const options = optionsOf(call, CURL_VALUES, CURL_FLAGS);
  for (const value of options.values(`${CURL_BODIES} -H --header -w --write-out`)) {
    const file = /^(?:[^=@]*@|[^=]*=[@<])"?([^;"]*)/.exec(value)?.[1];
    if (file !== undefined) for (const path of file.split(",")) effects.read(path, cwd);
  }
  for (const path of options.values("-T --upload-file -b --cookie")) {
    effects.opaque ||= /[{[]/.test(path);
    effects.read(path, cwd);
  }
  for (const path of options.values("-o --output -D --dump-header -c --cookie-jar")) effects.write(path, cwd);
  if (options.values("-w --write-out").some((format) => format.includes("%output"))) opaque(call);
  const changes = options.values("-X --request").some((method) => !/^(GET|HEAD)$/.test(method));
  // A header can carry data as a body can, and `Host` chooses another site behind the same front.
  const carries =
    options.has("-A -u -b -e --user-agent --user --cookie --referer") ||
    options.values("-H --header").some((header) => !/^(accept|content-type): *[\w/+.*-]{1,40}$/i.test(header));
  const urls = [...options.operands, ...options.values("--url")];
  return request(call, urls, changes || carries || options.has(CURL_BODIES), options.has("-O --remote-name"));
};

const wget: Program = (call) => {
  const options = optionsOf(call, WGET_VALUES, WGET_FLAGS);
  for (const path of options.values("--post-file --body-file")) call.effects.read(path, call.cwd);
  const outputs = options.values("-O --output-document");
  for (const path of outputs) call.effects.write(path, call.cwd);
  const saves = outputs.length === 0 && !options.has("--spider");
  return request(call, options.operands, options.has(`${WGET_BODIES} --header --user-agent`), saves);
};

/** `nc -z localhost 5432` sends nothing, and only tells whether the port is open. */
function isPortCheck({ name, args }: Invocation): boolean {
  const { given, operands } = new Options(args, "-w");
  const flags = given.map(([flag]) => flag);
  return (
    name === "nc" &&
    flags.includes("-z") &&
    flags.every((flag) => /^-[zvw]$/.test(flag)) &&
    isLoopback(operands[0] ?? "") &&
    args.every(isKnown)
  );
}

/** Sends whatever it is given to whomever it is told. An operand may be a file or a place. */
const remote: Program = (call) => {
  if (isPortCheck(call)) return;
  opaque(call);
  const local = call.name === "rsync" && call.args.every((arg) => isKnown(arg) && !arg.includes(":"));
  if (!local) call.effects.sendTo(call.name);
  if (call.name === "scp" || call.name === "rsync") {
    for (const path of new Options(call.args).operands.slice(0, -1)) readTree(call.effects, path, call.cwd);
  }
  return FETCHED;
};

const lookup: Program = ({ args, effects }) => {
  for (const name of args) if (!/^[-+]|^\d+$/.test(name) && !isLoopback(name)) effects.sendTo(name);
  effects.opaque ||= args.some((arg) => arg.startsWith("-f"));
};

export const NETWORK_PROGRAMS: Programs = {
  curl,
  wget,
  "ssh scp sftp rsync nc ncat netcat socat telnet ftp http https xh mail sendmail lynx w3m": remote,
  "ping dig nslookup host whois traceroute": lookup,
};
