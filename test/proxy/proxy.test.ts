// All of the proxy's cases, in one file, since loading the providers' SDKs costs more than most of them do.
import "./guarding.cases.ts";
import "./histories.cases.ts";
import "./interrupted.cases.ts";
import "./unlisted.cases.ts";
import "./placing.cases.ts";
import "./keeping.cases.ts";
import "./faithful.cases.ts";
import "./fuzz.cases.ts";
import "./fuzz-wide.cases.ts";
import "./served.cases.ts";
import "./command.cases.ts";
import "./kills.cases.ts";
import "./python.cases.ts";
