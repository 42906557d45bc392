/** The console's frame: who is signed in, and the pages that their roles open. */
import "./style/base.css";
import "./style/layout.css";
import "./style/views.css";
import "./style/graph.css";
import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { actAs, call, type Me, query, SIGNED_OUT, signIn, signOut, useAction, useData } from "./api.ts";
import { Brand, Icon, type IconName, named, Problem } from "./parts.tsx";
import { href, usePlace } from "./place.ts";
import { Changes } from "./views/changes.tsx";
import { Contexts } from "./views/contexts.tsx";
import { Decisions } from "./views/decisions.tsx";
import { Flows } from "./views/flows.tsx";
import { Inbox, type Requests } from "./views/inbox.tsx";
import { Permissions } from "./views/permissions.tsx";
import { Rules } from "./views/rules.tsx";
import { SignIn } from "./views/sign-in.tsx";

function Console({ me }: { readonly me: Me }): JSX.Element {
  const { principal, roles } = me;
  const place = usePlace();
  const approves = roles.includes("approver");
  const operates = roles.includes("operator");
  const leaving = useAction();
  const after = place.page === "inbox" ? place.filters.after : undefined;
  const inbox = useData<Requests>(approves ? `/v1/requests${query({ after })}` : undefined, 2000);
  const count = inbox.data?.requests.length;
  const waiting = count ? `${count}${after || inbox.data?.next ? "+" : ""}` : "";
  useEffect(() => {
    document.title = waiting ? `(${waiting}) mayflow` : "mayflow";
  }, [waiting]);

  // A page that is not open to them gives way to this one, where its id would mean nothing.
  const stream = place.page === "decisions" ? place : { page: "decisions", filters: {} };
  const pages: [page: string, title: string, icon: IconName, view: JSX.Element | false][] = [
    ["decisions", "Decisions", "flow", <Decisions key="decisions" place={stream} me={me} />],
    ["inbox", "Inbox", "inbox", approves && <Inbox place={place} inbox={inbox} me={me} />],
    ["contexts", "Contexts", "context", <Contexts key="contexts" place={place} />],
    ["permissions", "Permissions", "permission", <Permissions key="permissions" place={place} />],
    ["changes", "Changes", "change", operates && <Changes />],
    ["rules", "Rules", "rules", <Rules key="rules" operates={operates} />],
    ["flows", "Flows", "table", operates && <Flows place={place} />],
  ];
  const open = pages.filter(([, , , view]) => view);
  const shown = open.find(([page]) => page === place.page) ?? open[0];
  return (
    <div class="frame">
      <header>
        <Brand />
        <nav aria-label="Pages">
          {open.map(([page, title, icon]) => (
            <a key={page} href={href(page)} aria-current={page === shown?.[0] ? "page" : undefined}>
              <Icon name={icon} />
              {title}
              {page === "inbox" && waiting && <span class="tally">{waiting}</span>}
            </a>
          ))}
        </nav>
        <span class="me" title={roles.join(", ")}>
          {named(principal.id)}
          {principal.tenant && ` · ${named(principal.tenant)}`}
        </span>
        <button type="button" class="plain" onClick={() => leaving.run(signOut)}>
          Sign out
        </button>
      </header>
      <Problem error={leaving.error && `You are still signed in. ${leaving.error}`} />
      {shown?.[3]}
    </div>
  );
}

function App(): JSX.Element | null {
  const [state, setState] = useState<{ me?: Me; error?: string }>();
  async function enter(credential?: string): Promise<void> {
    try {
      actAs(undefined);
      if (credential !== undefined) await signIn(credential);
      const me = await call<Me>("/v1/me");
      actAs(me);
      setState({ me });
    } catch (error) {
      setState({ error: credential === undefined ? undefined : (error as Error).message });
    }
  }
  useEffect(() => {
    function followLink(): boolean {
      const token = /^#sign-in=(.*)/.exec(location.hash)?.[1];
      if (token === undefined) return false;
      history.replaceState(null, "", "/");
      setState(undefined);
      void enter(token);
      return true;
    }
    addEventListener("hashchange", followLink);
    addEventListener(SIGNED_OUT, () => setState((last) => (last?.me ? {} : last)));
    // Another tab has signed somebody in or out.
    addEventListener("storage", ({ storageArea }) => storageArea === localStorage && location.reload());
    // With no token of ours, a proxy may yet have signed the viewer in.
    if (!followLink()) void enter();
  }, []);
  if (!state) return null;
  return state.me ? <Console me={state.me} /> : <SignIn error={state.error} enter={enter} />;
}

render(<App />, document.body.appendChild(document.createElement("div")));
