import type { JSX } from "preact";
import { Brand, Problem } from "../parts.tsx";

export function SignIn({ error, enter }: { readonly error?: string; enter(credential: string): void }): JSX.Element {
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    const typed = String(new FormData(event.target as HTMLFormElement).get("credential"));
    enter(typed.trim().replace(/^.*#sign-in=/, ""));
  }
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <Brand />
        <h1>Sign in</h1>
        <p class="quiet">
          Open the one-time link that <code>mayflow console</code> or <code>mayflow keys link</code> printed, or paste a
          credential here.
        </p>
        <label>
          Link, key or JWT
          <input name="credential" type="password" required />
        </label>
        <Problem error={error} />
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
