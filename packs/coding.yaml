description: A coding agent's own tools, as its hooks report them - files, search, the web and the shell.

# The agent's machine may hold anything that its person may read.
cleared: all

with:
  # Documentation that its maintainers review. On docs.rs and pkg.go.dev, a package that the project does not depend on
  # is a stranger's text.
  sites: [
    developer.mozilla.org, nodejs.org, docs.npmjs.com, pnpm.io, yarnpkg.com, bun.sh, bun.com, docs.deno.com,
    www.typescriptlang.org, typescriptlang.org, react.dev, reactnative.dev, vuejs.org, angular.dev, svelte.dev,
    nextjs.org, nuxt.com, docs.astro.build, vite.dev, vitejs.dev, vitest.dev, jestjs.io, playwright.dev, eslint.org,
    prettier.io, biomejs.dev, webpack.js.org, esbuild.github.io, expressjs.com, hono.dev, zod.dev, tailwindcss.com,
    docs.python.org, peps.python.org, packaging.python.org, pip.pypa.io, docs.pytest.org, docs.astral.sh,
    docs.djangoproject.com, flask.palletsprojects.com, fastapi.tiangolo.com, docs.pydantic.dev, docs.sqlalchemy.org,
    requests.readthedocs.io, numpy.org, pandas.pydata.org, scikit-learn.org, matplotlib.org, pytorch.org,
    docs.pytorch.org, doc.rust-lang.org, docs.rs, go.dev, pkg.go.dev, docs.oracle.com, docs.spring.io, kotlinlang.org,
    learn.microsoft.com, docs.swift.org, docs.ruby-lang.org, guides.rubyonrails.org, api.rubyonrails.org, www.php.net,
    laravel.com, en.cppreference.com, man7.org, www.gnu.org, git-scm.com, docs.github.com, docs.gitlab.com,
    docs.docker.com, kubernetes.io, developer.hashicorp.com, docs.aws.amazon.com, www.postgresql.org, sqlite.org,
    www.sqlite.org, dev.mysql.com, redis.io, www.rfc-editor.org, modelcontextprotocol.io, docs.anthropic.com,
    docs.claude.com, code.claude.com, elixir-lang.org, www.erlang.org, dart.dev, api.dart.dev, docs.flutter.dev,
    api.flutter.dev, docs.gradle.org, maven.apache.org, cmake.org, helm.sh,
  ]
  # The parts of those sites that anybody can write: each is a host, less any "www.", and the path's first or second step.
  forums: [
    learn.microsoft.com/answers, postgresql.org/message-id, sqlite.org/forum, go.dev/play, go.dev/issue, go.dev/cl,
  ]
  # Your own additions to `sites`.
  more-sites: []
  # Names of more files that hold secrets, such as "*.license".
  secrets: []
  # Set this if you have turned on a sandbox with no network, in a host whose settings mayflow cannot read.
  offline: false
  # Where packages come from. Anyone can publish there, so only public data may go to them.
  registries: [
    registry.npmjs.org, registry.yarnpkg.com, jsr.io, npm.jsr.io, pypi.org, files.pythonhosted.org, proxy.golang.org,
    sum.golang.org, crates.io, index.crates.io, static.crates.io, rubygems.org, index.rubygems.org, repo.maven.apache.org,
    repo1.maven.org, plugins.gradle.org, services.gradle.org, api.nuget.org, repo.packagist.org, repo.hex.pm, pub.dev,
  ]
  # Programs that cannot work in mayflow's sandbox, and so run outside it.
  unconfined: [docker, docker-compose, podman]
  # More folders that a confined command may read.
  toolchains: []
  # Lets a confined command open Unix sockets, as tsx and Chromium do. It can then reach any server with one in the project.
  unix-sockets: false
  # More environment variables that a confined command gets.
  variables: []
  labels:
    project: { readers: [anyone], trust: verified }
    stranger: { readers: [anyone], trust: external }
    # A dependency's files, and a server's log.
    unvetted: { readers: [anyone], trust: untrusted }
    # A file outside the project, or another repository.
    private: { readers: [principal], trust: untrusted }
    secret: { readers: [principal], sealed: true, trust: verified }
    # Perhaps a secret, but most likely not: an unknown program's output, old versions of files, settings kept out of git.
    unsure: { owner: principal, readers: [principal, familiar-places], trust: verified }

groups:
  familiar-places: [
    "the:docs", "the:search engine", "the:project's remote", "the:package registry", "the:project's code",
    "the:server on this machine", "the:unknown program", "program:*",
  ]

resolvers:
  call: { builtin: coding-call, timeout: 4s }
  label: { builtin: coding-label }

tools:
  read, search:
    <<: &read
      lookup:
        call: { call: { args: "${args}", env: "${env}" } }
      recalls: "file:${lookup.call.reads}"
      returns:
        resolve: { label: "${lookup.call.prints}" }
    when: &guard
      test: lookup.call.leavesGuard
      says: it leaves mayflow's policy, store, hooks and approvals alone, since those are for a person to handle

  # What a confined command could read, and what it has changed. The sandbox has kept it from the rest.
  files:
    <<: *read
    recipients: principal
    payload: all
    keeps: "file:${lookup.call.writes}"

  write, web_search, shell, schedule, other, connect, unconfined: &effect
    <<: *read
    when: *guard
    ask: principal
    payload: all
    recipients:
      - principal
      - the:${lookup.call.places}
      - other:${lookup.call.others}
      - program:${lookup.call.programs}
      - host:${lookup.call.pages}
      - host:${lookup.call.allowedHosts}
    owners-word: true
    # Each of these is empty in everyday work. After an untrusted read, one that is not asks.
    steering:
      address: { value: "${lookup.call.newPages}", vouch: [prompt, named-site] }
      remote or package: { value: "${lookup.call.names}", vouch: [prompt] }
      path outside the project: { value: "${lookup.call.outside}", vouch: [prompt] }
      destination: { value: "${lookup.call.destinations}" }
      instruction file: { value: "${lookup.call.chosenInstructions}" }
      unknown program: { value: "${lookup.call.programs}" }
      publication or deletion: { value: "${lookup.call.irreversible}" }
    reads:
      resolve: { label: "${lookup.call.takes}" }
    recalls: ["file:${lookup.call.reads}", "commits:${lookup.call.pushes}"]
    keeps: ["file:${lookup.call.writes}", "commits:${lookup.call.commits}", "page:${lookup.call.visits}"]
    cases:
      - if: lookup.call.runsDownload
        confirm: principal
      - if: lookup.call.runsUnreviewed
        confirm: { by: principal, lasts: conversation }

  fetch:
    <<: *effect
    page: "${size(args.urls) == 1 ? args.urls[0] : ''}"

  # It runs outside the sandbox, with the person's credentials.
  brokered:
    <<: *effect
    when:
      - *guard
      - test: lookup.call.brokerable
        says: mayflow knows each of its arguments. Use a simpler form of it, or ask the person to run it
